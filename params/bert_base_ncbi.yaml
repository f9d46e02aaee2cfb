# One check against a published figure: BERT-base cased on NCBI Disease. It is slow without a GPU.
#   python run_all.py params/bert_base_ncbi.yaml --only 04d
name: bert_base_ncbi
title: BERT-base cased on NCBI Disease

labels: {}
tasks: {}
models: {}

embeddings:
  bert_base_cased:
    title: BERT-base cased
    method: encoder
    hub: google-bert/bert-base-cased

concepts:
  corpora:
    ncbi_disease:
      source: ncbi_disease
      types:
        {SpecificDisease: disease, DiseaseClass: disease, Modifier: disease, CompositeMention: disease}
  taggers:
    dictionary: {}
    bert:
      hidden: 128
      dropout: 0.1
      epochs: 3
      patience: null
      batch_size: 16
      learning_rate: 1.0e-3
      encoder_learning_rate: 5.0e-5
      schedule: linear
      warmup: 0.1
      decay: 1

compute:
  threads: 2
