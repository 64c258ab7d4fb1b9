"""The dopamine and serotonin results of Batten et al. (2024), from the authors' data.

    python examples/batten_voltammetry.py DATA [OUT]

DATA is the Data folder of github.com/danbang/article-DA-5HT-UG-SNr. The figures go to OUT/report.html.
"""

import argparse
from pathlib import Path

from sociolab.analysis.electrochemistry import analyse

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("data", type=Path)
parser.add_argument("out", type=Path, nargs="?", default="batten-voltammetry")
arguments = parser.parse_args()

results = analyse(arguments.data, method="rempl")
for (analyte, model), fit in results.fits.items():
    print(f"\n{model}, {analyte}: AIC {fit.aic:.0f}")
    for term, row in fit.coefficients.drop("Intercept").iterrows():
        test = f"t({row.df:.0f}) = {row.statistic:.2f}, P = {row.p:.3f}"
        print(f"  {term:<24}{test}, {row.estimate:z.2f} +/- {row.upper - row.estimate:.2f}")
results.write(arguments.out)
print(f"\nWrote {arguments.out / 'report.html'}")
