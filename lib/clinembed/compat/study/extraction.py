from clinembed.study.study import Study

concept_corpora = Study.concept_corpora
tagger_results = Study.tagger_results
tag = Study.taggers
checkpoint_curves = Study.checkpoint_curves
sense_vectors = Study.sense_vectors
