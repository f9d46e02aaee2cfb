# The phrases that qualify a mention. `a|b` is either word. The longest phrase at a place wins.
# `#` is any number. A kind's phrases come before the mention, and those of `<kind>_after` follow it.

negated:
  - no|without|w/o|neither|nor|never|denies|denied|deny|denying|nil|lacks|lacking|zero
  - no|without evidence|evidences|sign|signs|suggestion|recurrence|trace|visualization of
  - no|without change|changes|increase|decrease|growth|progression or|nor
  - negative|neg|-ve|unremarkable for
  - neg. for
  - absence|lack|free|clear|devoid of
  - not|doesn't|don't|didn't|cannot see|show|reveal|demonstrate|identify|detect|find|appreciate|have|report|suggest|indicate|represent|contain|exhibit|develop|experience|endorse|visualize|support|confirm|notice
  - not|hasn't|haven't had|shown|developed|experienced|noticed
  - not complain|complaining of
  - not due|secondary to
  - fails|failed to show|reveal|demonstrate|identify|detect
  - rules|ruled out
  - ruled out for
  - excludes|against
  - no longer
  - nothing|none to suggest|indicate
  - rather than
  - not noted|seen|found|reported any
  - unable to see|identify|appreciate|detect|find|elicit
  - none of the
  - pertinent negatives
  - none with|show|shows|showing|contain|contains|containing
  - none involved|positive by|for
  - not having|experiencing|showing|reporting
  - not consistent|compatible|associated with
  - not suggestive|indicative|diagnostic|typical|suspicious|concerning of|for
  - not involved by
  - uninvolved by
  - resolution|clearance|disappearance of
  - (-)

# These reach no further than the next comma, "and" or "with".
negated_near:
  - not|isn't|aren't|wasn't|weren't|absent|resolved|negative|neg|cleared
  - interval|post removal|resection|excision of
  - mimic|mimics|mimicking|mimicked|simulate|simulates|simulating|simulated
  - masquerades|masquerading as
  - mistaken for
  - instead of
  - false|spurious impression|appearance of
  - erroneously|incorrectly|mistakenly|wrongly stated|states|reported|described|dictated|mentioned|mentions

# A count of none. It denies what is counted, on either side.
negated_count:
  - "0|zero|none of|/ #"
  - "0|zero|none out of #"
  - "0|zero|none of the #"
  - 0 lymph|positive|involved|node|nodes|cores

negated_after:
  - absent|resolved|negative|neg|-ve|excluded|unlikely|disappeared|gone|cleared|removed|resected
  - denied
  - ruled out
  - is|are lacking
  - not a feature
  - has|have|had|without|with no correlate|counterpart
  - has|have|had|without|with no ct|mri|mr|sonographic|ultrasound|mammographic|anatomic correlate
  - without correlate
  - without a correlate
  - not reproduced|substantiated|corroborated|redemonstrated|real|persist|there
  - does|do|did not persist
  - not borne out
  - dictated|reported|stated|described|mentioned|included|entered|written in error
  - is|are|was|were artifactual|artefactual|spurious|artifact|artefact
  - is|was|represents|represented|reflects a|an artifact|artefact
  - is|was|represents|represented|reflects a skin|nipple|summation fold|shadow|artifact|artefact
  - corresponds|corresponded|due|secondary|attributable to a skin|nipple|summation fold|shadow|artifact|artefact
  - corresponds|corresponded|due|secondary|attributable to summation|overlap|artifact|artefact
  - represents|represented|reflects artifact|artefact|summation
  - in error
  - is|was|were incorrect|erroneous|retracted|withdrawn
  - is|was a|an error|typo|mistake
  - is|was a typographical|transcription|dictation error
  - not|isn't|aren't|wasn't|weren't|cannot|never seen|identified|present|visible|visualized|visualised|evident|appreciated|detected|demonstrated|noted|found|observed|apparent|shown|suspected|confirmed|appreciable|detectable|demonstrable|discernible|suggested|elicited|palpable|palpated|heard|reported|recurred|likely
  - no longer seen|identified|present|visible|visualized|visualised|evident|appreciated|detected|demonstrated|noted|apparent|appreciable|discernible
  - (-)

# The value of a field, as in "Pneumothorax: None".
negated_value:
  - no|none|nil|n|0|false|normal|unremarkable|nad

# These must touch the mention, as in "non-smoker" and "pain-free".
negated_prefix:
  - non|0
negated_suffix:
  - free

uncertain:
  - possible|possibly|probable|probably|likely|questionable|questionably|equivocal|presumed|presumably|suspected|perhaps|maybe|query|question|?|may|might|could|versus|vs|suggest|suggests|suggesting|favor|favors|favored|favour|favoured|consider|differential|borderline|poss|prob
  - suspicious|concerning|worrisome|concern|suspicion|indeterminate|equivocal for|of
  - may|might|could|possibly|probably|likely due|secondary to
  - suggestive|suggestion|possibility|question of
  - cannot|can't|not|unable|difficult exclude|excluding
  - cannot|can't|not rule out
  - unable|difficult|impossible|hard to exclude
  - unable|difficult|impossible|hard to rule out
  - not possible to exclude
  - unclear|uncertain if|whether

uncertain_after:
  - possible|probable|likely|suspected|questioned|questionable|equivocal|uncertain|indeterminate|favored|favoured|considered|versus|vs|?
  - cannot|can't|not|isn't excluded
  - cannot|can't|not|isn't ruled out
  - difficult|impossible|hard to exclude
  - a possibility|consideration
  - in the differential
  - less likely
  - may|might|could present

historical:
  - history|hx of
  - h/o|hx|pmh|pmhx
  - past history|medical
  - history significant|notable|positive|remarkable for
  - previously had|diagnosed|treated
  - previous|prior|past episode|episodes|bout|diagnosis of

historical_after:
  - years|year|months|decades ago
  - in the past
  - in childhood|infancy
  - as a child
  - by history

hypothetical:
  - if|unless|whether|r/o|exclude|prevent
  - rule out
  - evaluate|eval|evaluation|assess|assessment|correlate|screen|screening|monitor|monitoring|monitored|watch|look|check|observe|return|call|workup|sensitive|insensitive|sensitivity for
  - risk|risks of|for|include|including
  - in case of
  - to assessed|evaluated|screened|monitored for
  - return to clinic|office|hospital|er|ed for
  - return to the clinic|office|hospital|er|ed for
  - in the event of
  - prevention|prophylaxis of|for|against
  - should he|she|they|you|there|symptoms
  - should the patient
  - warned|counseled|counselled about|on|regarding
  - can|may|might|could|will|often|sometimes miss|overlook|obscure|mask|hide|conceal
  - may|might not show|detect|reveal|demonstrate|identify
  - may|might|can fail to show|detect|reveal|demonstrate|identify
  - sensitive|insensitive|sensitivity|better|superior|accurate in|at|for|to detecting|detect|detection|showing|demonstrating|identifying|excluding|diagnosing
  - sensitive|insensitive|sensitivity|better|superior|accurate in|for the detection
  - sensitive|insensitive|sensitivity to
  - sensitive|insensitive than ct|mri|radiographs|radiography|ultrasound for|in
  - sensitive test|study|modality|examination|exam for
  - to detect
  - cannot assessed|evaluated for
  - radiographs|radiography|films|ultrasound|ct|mri|mammography do|does not exclude
  - radiographs|radiography|films|ultrasound|ct|mri|mammography cannot exclude
  - normal|negative study|exam|examination|result|radiograph|radiographs|film|films|scan|ct|mri|ultrasound|mammogram|xray|report does|do not exclude|preclude
  - normal|negative study|exam|examination|result|radiograph|radiographs|film|films|scan|ct|mri|ultrasound|mammogram|xray|report does|do not rule out
  - normal|negative study|exam|examination|result|radiograph|radiographs|film|films|scan|ct|mri|ultrasound|mammogram|xray|report cannot exclude

hypothetical_after:
  - prophylaxis|precautions|screening|protocol|prevention
  - should excluded
  - should ruled out
  - to excluded
  - to ruled out
  - can|may|might|could missed|occult|overlooked|inapparent|obscured|masked
  - can|may|might|could go undetected

# These must follow the mention at once, as in "pulmonary embolism study".
hypothetical_suffix:
  - study|series|survey|workup|vaccine|vaccination

other_person:
  - mother|father|sister|sisters|brother|brothers|sibling|siblings|aunt|uncle|cousin|grandmother|grandfather|grandparent|parent|parents|son|daughter|wife|husband|spouse|partner|mom|mum|dad|niece|nephew|roommate|friend|relatives|fh|fhx
  - family history|hx|member|members
  - family history|hx positive for
  - family history|hx is|was positive for

other_person_after:
  - in mother|father|sister|brother|sibling|aunt|uncle|cousin|grandmother|grandfather|son|daughter|parents|family
  - in his|her|the|their|a mother|father|sister|brother|sibling|aunt|uncle|cousin|grandmother|grandfather|son|daughter|parents|family

# These hold a cue's word, and are none.
ignored:
  - no|without change|changes|increase|decrease|growth|progression|improvement|worsening|enlargement|reduction|difference|resolution
  - not changed|increased|decreased|grown|progressed|improved|worsened|resolved|cleared|only|just|removed|resected
  - not well|optimally|adequately|fully seen|visualized|visualised|evaluated|assessed|demonstrated|characterized|appreciated
  - no|not larger|smaller|bigger|worse|better|more|greater
  - no|without evidence|sign|signs of change|increase|growth|progression|enlargement in|of
  - no doubt
  - nearly|almost|partially|partly|mostly|largely|incompletely|near resolved|cleared|gone|removed|resected
  - near|nearly|almost|partial|incomplete|slight|some resolution|clearance of
  - near|nearly|almost complete|total resolution|clearance of
  - to|ensure|document|confirm resolution|clearance of
  - for|until resolution of
  - not previously seen|identified|present|visible|visualized|evident|noted|demonstrated|appreciated|reported
  - not seen|identified|present|visible|visualized|evident|noted|demonstrated|appreciated previously|before|earlier
  - "0 / # strength|power|pain|reflexes"
  - "strength|power|pain|reflexes|score 0 /|of #"
  - "strength|power|pain|reflexes|score is|was|of|: 0 /|of #"
  - without|w/o|no contrast|gadolinium|difficulty
  - without|w/o|no iv|intravenous|oral contrast
  - with|w or|and|/ without|w/o
  - without|w/o and|or with
  - gram|triple|false negative
  - negative pressure
  - whether or not
  - grade|stage|type|level|category|class|rads|day|zone 0
  - if needed|indicated|necessary|desired|warranted|possible|available|any
  - in|since|from|of|last|until may
  - in question
  - free air|fluid|gas|flowing|fragment|floating
  - hour|day|days|week|weeks|month|months history|hx of
  - history of present|presenting
  - mother|father|wife|husband|daughter|son|parent|parents|mom|partner reports|reported|states|stated|says|said|notes|noted|noticed|brought
  - with|by|per|to his|her|the mother|father|wife|husband|daughter|son|parents|partner|sister|brother
  - per mother|father|wife|husband|daughter|son|parents|mom
  - parent artery|vessel
  - daughter cyst|cysts

# No cue reaches past one of these.
stops:
  - ;|but|however|although|though|except|yet|whereas|while|nevertheless|despite|besides
  - apart|aside from
  - should read|state|say
  - other than
  - with the exception of
  - because|due|secondary|owing of|to
  - limited|degraded|compromised|hampered|precluded|hindered by
  - positive for
  - ", c/o"
  - presents|presented|presenting|complains|complaining|admitted with|of|for

# In an addendum, these make a denial withdraw what the report said.
corrects:
  - dictated|reported|stated|described|mentioned|included|entered|written in error
  - should read|state|say|stated|said
  - should have read|stated|said
  - correction|corrected|omitted|erratum|amended|amendment|revised|typo|typographical|error|retracted|withdrawn|incorrect|erroneous|disregard
  - in error
  - is|was|were incorrect|erroneous|retracted|withdrawn
  - is|was a|an error|typo|mistake
  - is|was a typographical|transcription|dictation error
  - erroneously|incorrectly|mistakenly|wrongly stated|states|reported|described|dictated|mentioned|mentions
  - on|upon|after review|rereview|reflection
  - on|upon|after second|attending|re review|look|reading
  - in retrospect
  - contrary to

# The rest are single words. "Not seen on" an `earlier` one of these `studies` denies nothing.
earlier:
  - prior|priors|previous|previously|earlier|preceding|comparison|initial|initially|original|originally|first|last|old|older|outside|baseline|admission|presentation|preoperative|ago|yesterday|dated|date|time|year|recent
  - january|february|march|april|may|june|july|august|september|october|november|december
studies:
  - study|studies|exam|exams|examination|examinations|scan|scans|imaging|film|films|radiograph|radiographs|radiography|ray|rays|xray|cxr|ct|cta|mri|mr|pet|ultrasound|sonogram|us|mammogram|mammograms|echo|echocardiogram|biopsy|colonoscopy|endoscopy

# "Evidence of the fracture is not seen" denies the fracture, and "extension of" it does not.
stands_for:
  - evidence|sign|signs|finding|findings|feature|features|changes|appearance|appearances|presence|visualization|recurrence|remnant|residue|residual|trace|area|areas|focus|foci|site|possibility|diagnosis|symptoms|all|both|each|any|review|compared|comparison|relative|corresponding|correlate|due|related|secondary|consistent

# These are parts of a finding even without "the", as in "extension of tumor is not seen".
parts:
  - extension|displacement|angulation|enhancement|cavitation|calcification|growth|enlargement|progression|rupture|loculation|spread

# An addendum with one of these adds a later result, and so corrects nothing unless it says so.
later:
  - after|following|post|now|repeat|repeated|follow|subsequent|subsequently|later|interval|resolved|additional|deeper|levels|sections|stain|stains|stained|immunostain|immunostains|immunohistochemistry|immunohistochemical|performed|obtained|received|specimen|block

# Words that may stand inside a phrase, as in "cannot be entirely excluded".
fillers:
  - be|been|yet|entirely|completely|totally|definitely|definitively|clearly|confidently|reliably|convincingly|currently|again|significant|significantly|substantial|substantially|appreciable|appreciably|interval|definite|convincing|obvious|further|overall|measurable|notable|radiographic|radiographically|clinically|really|fully
