"""ROC curves that depend on covariates: ordinal regression in location and scale."""
