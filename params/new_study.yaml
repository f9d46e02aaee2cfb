# This study starts from a profile (findings, quick, full or paper) and changes a few keys.
# Run it with `clinembed run` in this folder. `clinembed run --dry-run` lists the work first.
extends: quick
name: study  # results go to reports/study/, figures/study/ and models/study/
notebooks: notebooks  # the chapters beside this file, which are yours to edit

## Your own reports: remove the marks from these lines, and leave the next two examples alone.
## If you only want them labelled, also change `extends` to findings.
##corpus:
##  path: data/reports.csv
##  columns: {text: report_text, patient: mrn}
##  filters: {description: ["CT *"], min_age: 18}
##labels:
##  embolism: {keywords: ["embol*"]}  # from a column of that name, or annotated in notebook 04a

## On Open-i, classify all labelled reports instead of a sample.
# corpus:
#   sample: null

## Study another finding. Its codes are Open-i's coding terms.
# labels:
#   cardiomegaly:
#     codes: [Cardiomegaly]
#     keywords: [cardiomegaly, enlarged heart]
# tasks:
#   binary:
#     labels: [cardiomegaly]
#   multilabel: null  # null removes an inherited entry

## Add an embedding, and it joins every table that applies.
# embeddings:
#   word2vec_cbow: {method: word2vec, architecture: cbow, dimensions: 100}
#   mpnet: {method: encoder, hub: sentence-transformers/all-mpnet-base-v2, models: [evidence]}

## Change one model. Only that model is trained again.
# models:
#   bilstm:
#     epochs: 15

## The loss in F1 that you would accept from a cheaper model, and seeds for each neural model.
# statistics:
#   margin: 0.02
#   repeats: 3
