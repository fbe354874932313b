"""Train, test and run skin-lesion classifiers. Research software, not a medical device."""

import os

__version__ = "0.1.0"

# Both libraries read these when they are first imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
