"""Ask how sure each edge is, and draw the consensus. Needs the plot extra; writes consensus.png."""

from clinic import patients

from pgmpy_hybrid import bootstrap, plot
from pgmpy_hybrid.causal_discovery import HybridSearch

result = bootstrap(HybridSearch(), patients(1000), n_resamples=100)
print(result.edges.query("direction >= 0.5").to_string(index=False))
plot(result.consensus()).figure.savefig("consensus.png", dpi=130)
