# Model-written words for sentences such as "The baker thanked the pilot today."
# No verb is symmetric (as "met" is), so swapping the two people always breaks the entailment.
people: [actor, baker, doctor, farmer, judge, lawyer, nurse, painter, pilot, sailor, singer, teacher]
verbs: [blamed, followed, helped, paid, praised, thanked, warned, watched]
times: [today, yesterday, twice, again]
