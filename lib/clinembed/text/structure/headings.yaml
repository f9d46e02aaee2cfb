# Each section, and the headings that open it. Case and punctuation do not matter. Two headings
# that are joined by "/", "&" or "and" need no entry: the first one names the section. Nor does
# one that starts "reason for" or "indication for". `a|b` is either word.
findings: [
  findings, finding, report, report text, result, results, description, interpretation, narrative,
  observations, imaging findings, radiology report, detailed findings, other findings,
  additional findings, incidental findings, operative findings, procedure findings,
  gross, gross description, macroscopic, macroscopic description, macroscopy, microscopic,
  microscopic description, microscopic examination, microscopy, synoptic report,
  physical exam, physical examination, on examination, objective, exam findings,
  examination findings, hospital course, brief hospital course,
  gross|macroscopic examination|exam|findings|pathology, microscopic exam|findings,
  synoptic data|summary, case summary|synopsis, cancer case summary,
  radiographic|radiologic|radiological|sonographic|ultrasound|ct|mri|endoscopic findings,
]
impression: [
  impression, impressions, final impression, overall impression, conclusion, conclusions, opinion,
  summary, assessment, diagnosis, diagnoses, final diagnosis, final diagnoses, discharge diagnosis,
  discharge diagnoses, pathologic diagnosis, pathological diagnosis, final pathologic diagnosis,
  postoperative diagnosis, post operative diagnosis, postoperative diagnoses, comment, comments,
  dx, imp, wet read, a/p, post op diagnosis, postop diagnosis, final pathological diagnosis,
  microscopic|histologic|histological|histopathologic|cytologic|intraoperative diagnosis,
  frozen diagnosis, frozen section diagnosis, diagnostic summary|impression,
]
addendum: [
  addendum, addenda, correction, erratum, amendment, addendum report, supplementary report,
  corrected|amended|revised report|impression|findings|diagnosis|conclusion,
]
recommendation: [recommendation, recommendations, plan]
indication: [
  indication, indications, clinical indication, clinical indications, reason,
  clinical question, question, referral, referral diagnosis,
  referring diagnosis, clinical diagnosis, clinical impression, provisional diagnosis,
  admitting diagnosis, preoperative diagnosis, pre operative diagnosis, pre op diagnosis,
  preop diagnosis, preoperative diagnoses, order diagnosis, chief complaint, presenting complaint,
  signs and symptoms, symptoms, query, complaint, ordered|requested|referred for,
  order|ordering|admission|admit|admitting|working|associated|visit|encounter diagnosis|diagnoses|dx,
  referral|referring|request|requesting|requisition|presenting|billing diagnosis|diagnoses|dx,
  clinical|provisional|presumptive|suspected|preoperative|preop|indicated diagnosis|diagnoses|dx,
  pre op|operative|procedure|procedural diagnosis|diagnoses|dx, adm|preprocedure diagnosis|dx,
  reason diagnosis|dx, diagnosis|dx reason|indication|history, history|indication diagnosis|dx,
  primary|principal diagnosis|dx on|at|from order|admission|referral|request|requisition,
  diagnosis|dx on|at|from order|admission|referral|request|requisition,
  ordering|referring|requesting provider|physician|doctor|clinician diagnosis|dx|comment|comments,
  ordering|referring|requesting provider's|physician's|doctor's|clinician's diagnosis|dx|comments,
  order|ordering|request|referral comment|comments|indication|reason|details|question,
  diagnosis|dx|icd code|codes, icd, icd 9|10, icd 9|10 code|codes|diagnosis, icd9|icd10,
  exam|study|visit reason|indication,
]
history: [
  history, hx, clinical history, clinical hx, patient history, relevant history, brief history,
  provided history, additional history, clinical, clinical details, clinical information,
  clinical info, clinical data, clinical notes, clinical statement, clinical context,
  clinical summary, clinical findings, underlying medical condition, history of present illness,
  history of presenting complaint, hpi, subjective, medical history, past history,
  past medical history, pmh, pmhx, surgical history, past surgical history, psh, social history,
  review of systems, ros, known diagnosis|diagnoses|conditions,
]
family history: [family history, family hx, fh, fhx, family medical history]
comparison: [
  comparison, comparisons, comparison study, comparison studies, comparison exam,
  comparison examination, comparison film, comparison films, prior study, prior studies,
  prior exam, prior imaging, priors, previous study, previous studies, previous exam, correlation,
]
technique: [
  technique, techniques, technical details, protocol, exam type, study,
  type of exam, type of examination, procedure performed, contrast, radiation dose,
  exam|examination|study|procedure|test ordered|requested|description|name, order, ordered exam,
]
# No section of its own. In a note these follow the history and hold the findings; in a report
# that has findings elsewhere, or before any history, they name the technique.
examination: [exam, examination, procedure]
