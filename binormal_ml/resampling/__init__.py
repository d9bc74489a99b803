"""The bootstrap and the jackknife, for any index and any model."""
