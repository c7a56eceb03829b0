"""Made-up patient records from known causes, for the other examples."""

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


def checkups(rows=2000, seed=0):
    """A table as analysts get it: an ID, age in years, a skewed lab value, text and gaps."""
    random = np.random.default_rng(seed)
    age = random.integers(30, 86, rows)
    male = random.random(rows) < 0.5
    smoker = random.random(rows) < np.where(male, 0.4, 0.2)
    cholesterol = 205 * np.exp(0.006 * (age - 55) + random.normal(0, 0.2, rows))
    pressure = 130 + 0.5 * (age - 55) + 9 * smoker + random.normal(0, 12, rows)
    log_odds = -2 + 0.05 * (age - 55) + 3 * np.log(cholesterol / 205) + 1.2 * smoker
    disease = random.random(rows) < 1 / (1 + np.exp(-log_odds))
    pain = random.random(rows) < np.where(disease, 0.6, 0.1)
    data = pd.DataFrame(
        {
            "patient_id": [f"P{number:06}" for number in range(rows)],
            "age": age,
            "sex": np.where(male, "male", "female"),
            "smoker": np.where(smoker, "yes", "no"),
            "cholesterol": cholesterol.round(1),
            "blood_pressure": pressure.round(),
            "chest_pain": np.where(pain, "yes", "no"),
            "disease": np.where(disease, "yes", "no"),
        }
    )
    for column, share in {"cholesterol": 0.08, "smoker": 0.04}.items():
        data[column] = data[column].mask(random.random(rows) < share)
    return data
