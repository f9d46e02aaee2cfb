"""ELMo: word vectors from the layers of a bidirectional language model over characters."""

from clinembed.embeddings.contextual.elmo.config import ElmoConfig
from clinembed.embeddings.contextual.elmo.language_model import ElmoLanguageModel
from clinembed.embeddings.contextual.elmo.model import Elmo, ScalarMix
from clinembed.embeddings.contextual.elmo.released import load_released

__all__ = ["Elmo", "ElmoConfig", "ElmoLanguageModel", "ScalarMix", "load_released"]
