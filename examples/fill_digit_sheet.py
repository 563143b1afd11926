"""Stands in for a person: answers the questions in sheet.csv, from the true digits that ground_digits.py saved."""

import csv
from pathlib import Path

import numpy as np

SHEET, CONCEPTS = Path("sheet.csv"), ["digit[0]", "digit[1]"]

true_digits = np.load("pairs.npz")["true_digits"]
rows = list(csv.DictReader(SHEET.read_text("utf-8").splitlines()))
for row in rows:
    for concept, digit in zip(CONCEPTS, true_digits[int(row["data_row"]) - 1], strict=True):
        if row["fill_in"] in (concept, "all"):
            row[concept] = digit
with SHEET.open("w", newline="", encoding="utf-8") as file:
    csv.writer(file).writerows([rows[0].keys(), *(row.values() for row in rows)])
