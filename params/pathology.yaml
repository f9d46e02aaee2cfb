# A registry's variables from long reports, on TCGA's pathology reports. docs/registry.md shows how
# to copy it for your own. It trains no embedding and downloads no model.
extends: findings
name: pathology
title: A registry's variables from pathology reports

corpus:
  source: tcga

# These go when the study is pointed at your own reports, unless it names them.
labels:
  openi_granuloma: null
  openi_pneumothorax: null
  openi_cardiomegaly: null
  openi_effusion: null
  t_stage:
    title: T stage
    ordered: true
    classes:
      T1: ['/\b[yr]?p?T1/']
      T2: ['/\b[yr]?p?T2/']
      T3: ['/\b[yr]?p?T3/']
      T4: ['/\b[yr]?p?T4/']
  node_status:
    title: node status
    ordered: true
    classes:  # alone, or run together as in pT2aN1MX; a scanner often reads N0 as NO
      N0: ['/(\b|T\d[a-d]?)p?N0/', '/(\bp|T\d[a-d]?)NO/']
      N1: ['/(\b|T\d[a-d]?)p?N1/']
      N2: ['/(\b|T\d[a-d]?)p?N2/']
      N3: ['/(\b|T\d[a-d]?)p?N3/']
  cancer_type:
    title: cancer type
    classes: [
      ACC, BLCA, BRCA, CESC, CHOL, COAD, ESCA, HNSC, KICH, KIRC, KIRP, LIHC, LUAD, LUSC, MESO, PAAD,
      PRAD, READ, SKCM, STAD, TGCT, THCA, UVM,
    ]
