"""Made-up patient records from a known network, for the other examples."""

import numpy as np
import pandas as pd


def patients(rows=3000, seed=0):
    random = np.random.default_rng(seed)

    def happens(chance):
        return random.random(rows) < chance

    age = random.choice(["young", "middle", "old"], rows)
    data = pd.DataFrame({"smoker": happens(np.where(age == "middle", 0.45, 0.2))})
    data["winter"], data["vaccinated"] = happens(0.4), happens(0.5)
    data["bronchitis"] = happens(0.08 + 0.4 * data.smoker)
    data["flu"] = happens((0.15 + 0.5 * data.winter) * (1 - 0.7 * data.vaccinated))
    data["fever"] = happens(0.05 + 0.8 * data.flu)
    data["cough"] = happens(1 - 0.9 * (1 - 0.7 * data.flu) * (1 - 0.8 * data.bronchitis))
    return data.map({True: "yes", False: "no"}.get).assign(age=age)
