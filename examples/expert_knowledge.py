"""Settle with prior knowledge the directions that data cannot."""

from clinic import patients
from pgmpy.causal_discovery import ExpertKnowledge

from pgmpy_hybrid import HybridSearch

search = HybridSearch(patients())
print("Open to either direction:", sorted(search.estimate(return_type="pdag").undirected_edges))

knowledge = ExpertKnowledge(
    temporal_order=[["age", "winter"], ["smoker", "vaccinated"], ["flu", "bronchitis"], ["fever", "cough"]],
    forbidden_edges=[("fever", "cough"), ("cough", "fever")],
)
print("With knowledge:", sorted(search.estimate(expert_knowledge=knowledge).edges))
print(search.explain("age", "smoker"))
