"""The methods paragraph, and the papers that it may cite."""

import re
from collections.abc import Sequence

from binormal_ml import __version__
from binormal_ml.results import Result
from binormal_ml.text import series


def methods_of(results: Sequence[Result]) -> tuple[str, list[str]]:
    """The paragraph, and its references in the order of their numbers."""
    subjects: dict[tuple[str, str], list[str]] = {}
    for method in (method for result in results for method in result.methods):
        before, _, after = (
            method.text.partition(method.about) if method.about else (method.text, "", "")
        )
        subjects.setdefault((before, after), []).append(method.about)
    sentences = [series(dict.fromkeys(about)).join(around) for around, about in subjects.items()]
    cited: dict[str, int] = {}

    def number(match: re.Match[str]) -> str:
        return f"[{cited.setdefault(match[1], len(cited) + 1)}]"

    text = " ".join([*sentences, f"Calculations used binormal-ml {__version__}."])
    text = re.sub(rf"\[@({'|'.join(REFERENCES)})\]", number, text)
    return text, [REFERENCES[key] for key in cited]


REFERENCES = {
    "box": "Box GEP. Some theorems on quadratic forms applied in the study of analysis of variance "
    "problems, II. Ann Math Stat 1954;25:484–498.",
    "clopper": "Clopper CJ, Pearson ES. The use of confidence or fiducial limits illustrated in "
    "the case of the binomial. Biometrika 1934;26:404–413.",
    "durkalski": "Durkalski VL, Palesch YY, Lipsitz SR, Rust PF. Analysis of clustered "
    "matched-pair data. Stat Med 2003;22:2417–2428.",
    "hesterberg": "Hesterberg TC. What teachers should know about the bootstrap: resampling in the "
    "undergraduate statistics curriculum. Am Stat 2015;69:371–386.",
    "worsley": "Worsley KJ. Local maxima and the expected Euler characteristic of excursion sets "
    "of χ², F and t fields. Adv Appl Probab 1994;26:13–42.",
    "zou_donner": "Zou GY, Donner A. Construction of confidence limits about effect measures: a "
    "general approach. Stat Med 2008;27:1693–1702.",
    "delong": "DeLong ER, DeLong DM, Clarke-Pearson DL. Comparing the areas under two or more "
    "correlated receiver operating characteristic curves: a nonparametric approach. Biometrics "
    "1988;44:837–845.",
    "donner_zou": "Donner A, Zou GY. Closed-form confidence intervals for functions of the normal "
    "mean and standard deviation. Stat Methods Med Res 2012;21:347–359.",
    "dorfman": "Dorfman DD, Alf E. Maximum-likelihood estimation of parameters of signal-detection "
    "theory and determination of confidence intervals: rating-method data. J Math Psychol "
    "1969;6:487–496.",
    "efron": "Efron B. Better bootstrap confidence intervals. J Am Stat Assoc 1987;82:171–185.",
    "efron_optimism": "Efron B. Estimating the error rate of a prediction rule: improvement on "
    "cross-validation. J Am Stat Assoc 1983;78:316–331.",
    "gallas": "Gallas BD. One-shot estimate of MRMC variance: AUC. Acad Radiol 2006;13:353–362.",
    "halpern": "Halpern EJ, Albert M, Krieger AM, Metz CE, Maidment AD. Comparison of receiver "
    "operating characteristic curves on the basis of optimal operating points. Acad Radiol "
    "1996;3:245–253.",
    "hanley1982": "Hanley JA, McNeil BJ. The meaning and use of the area under a receiver "
    "operating characteristic (ROC) curve. Radiology 1982;143:29–36.",
    "hanley1983": "Hanley JA, McNeil BJ. A method of comparing the areas under receiver operating "
    "characteristic curves derived from the same cases. Radiology 1983;148:839–843.",
    "hillis": "Hillis SL. A comparison of denominator degrees of freedom methods for multiple "
    "observer ROC analysis. Stat Med 2007;26:596–619.",
    "hillis_designs": "Hillis SL. A marginal-mean ANOVA approach for analyzing multireader "
    "multicase radiological imaging data. Stat Med 2014;33:330–360.",
    "janes": "Janes H, Pepe MS. Adjusting for covariate effects on classification accuracy using "
    "the covariate-adjusted receiver operating characteristic curve. Biometrika 2009;96:371–382.",
    "mackinnon": "MacKinnon JG, White H. Some heteroskedasticity-consistent covariance matrix "
    "estimators with improved finite sample properties. J Econom 1985;29:305–325.",
    "korn_graubard": "Korn EL, Graubard BI. Confidence intervals for proportions with small "
    "expected number of positive counts estimated from survey data. Surv Methodol "
    "1998;24:193–201.",
    "metz_continuous": "Metz CE, Herman BA, Shen JH. Maximum likelihood estimation of receiver "
    "operating characteristic (ROC) curves from continuously-distributed data. Stat Med "
    "1998;17:1033–1053.",
    "metz_paired": "Metz CE, Wang PL, Kronman HB. A new approach for testing the significance of "
    "differences between ROC curves measured from correlated data. In: Deconinck F, ed. "
    "Information processing in medical imaging. The Hague: Martinus Nijhoff, 1984:432–445.",
    "metz_partly_paired": "Metz CE, Herman BA, Roe CA. Statistical comparison of two ROC-curve "
    "estimates obtained from partially-paired datasets. Med Decis Making 1998;18:110–121.",
    "metz_proper": "Metz CE, Pan X. “Proper” binormal ROC curves: theory and maximum-likelihood "
    "estimation. J Math Psychol 1999;43:1–33.",
    "moore_spruill": "Moore DS, Spruill MC. Unified large-sample theory of general chi-squared "
    "statistics for tests of fit. Ann Stat 1975;3:599–616.",
    "naiman": "Naiman D. Conservative confidence bands in curvilinear regression. Ann Stat "
    "1986;14:896–906.",
    "newcombe": "Newcombe RG. Propagating imprecision: combining confidence intervals from "
    "independent sources. Commun Stat Theory Methods 2011;40:3154–3180.",
    "obuchowski_clusters": "Obuchowski NA. Nonparametric analysis of clustered ROC curve data. "
    "Biometrics 1997;53:567–578.",
    "obuchowski_rockette": "Obuchowski NA, Rockette HE. Hypothesis testing of diagnostic accuracy "
    "for multiple readers and multiple tests: an ANOVA approach with dependent observations. "
    "Commun Stat Simul Comput 1995;24:285–308.",
    "obuchowski_split_plot": "Obuchowski NA, Gallas BD, Hillis SL. Multi-reader ROC studies with "
    "split-plot designs: a comparison of statistical methods. Acad Radiol 2012;19:1508–1517.",
    "rao_scott": "Rao JNK, Scott AJ. The analysis of categorical data from complex sample surveys: "
    "chi-squared tests for goodness of fit and independence in two-way tables. J Am Stat Assoc "
    "1981;76:221–230.",
    "tango": "Tango T. Equivalence test and confidence interval for the difference in proportions "
    "for the paired-sample design. Stat Med 1998;17:891–908.",
    "simes": "Simes RJ. An improved Bonferroni procedure for multiple tests of significance. "
    "Biometrika 1986;73:751–754.",
    "tosteson": "Tosteson ANA, Begg CB. A general regression methodology for ROC curve estimation. "
    "Med Decis Making 1988;8:204–215.",
    "venzon": "Venzon DJ, Moolgavkar SH. A method for computing profile-likelihood-based "
    "confidence intervals. Appl Stat 1988;37:87–94.",
    "vickers": "Vickers AJ, Elkin EB. Decision curve analysis: a novel method for evaluating "
    "prediction models. Med Decis Making 2006;26:565–574.",
}
