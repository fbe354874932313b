"""Diagnoses: the table of codes and their leaves, and reading a diagnosis from words."""

from lesionlab.diagnoses.names import is_class_heading, strict_code, tidy, whole_class
from lesionlab.diagnoses.sets import class_named, classes_for, match_class, spanned
from lesionlab.diagnoses.table import ISIC_CLASSES, kind_of, malignancy_of, name_of
from lesionlab.diagnoses.words import code_for, names_cancer, wording
