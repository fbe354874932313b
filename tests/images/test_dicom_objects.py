import zipfile
from io import BytesIO

import numpy as np
import pytest
from pydicom import Dataset, FileMetaDataset, uid

from lesionlab.images.sources import find_images

PRIVATE = "1.2.826.0.1.3680043.8.498.1"


def dicom(kind, *, pixels=False):
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    dataset.SOPClassUID, dataset.SOPInstanceUID, dataset.PatientID = kind, f"{PRIVATE}.1", "a"
    dataset.CompletionFlag = "COMPLETE"
    if pixels:
        dataset.set_pixel_data(np.zeros((4, 4, 3), np.uint8), "RGB", 8)
    dataset.save_as(data := BytesIO(), enforce_file_format=True)
    return data.getvalue()


def test_objects_that_hold_no_image_are_passed_over_in_folders_and_zips(tmp_path):
    files = {
        "DICOMDIR": dicom(uid.MediaStorageDirectoryStorage),
        "index.dcm": dicom(uid.MediaStorageDirectoryStorage),
        "SR0001": dicom(uid.BasicTextSRStorage),
        "1.2.3": dicom(uid.KeyObjectSelectionDocumentStorage),
        "letter.DCM": dicom(uid.EncapsulatedPDFStorage),
        "view.dicom": dicom(uid.ColorSoftcopyPresentationStateStorage),
        "vendor.dcm": dicom(PRIVATE),
        "IM0001": dicom(uid.DermoscopicPhotographyImageStorage, pixels=True),
        "IM0002.dcm": dicom(PRIVATE, pixels=True),
    }
    (tmp_path / "disc").mkdir()
    with zipfile.ZipFile(tmp_path / "disc.zip", "w") as archive:
        for name, data in files.items():
            (tmp_path / "disc" / name).write_bytes(data)
            archive.writestr(name, data)
    for place in ("disc", "disc.zip"):
        assert [image.name for image in find_images(tmp_path / place)] == ["IM0001", "IM0002.dcm"]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", [uid.VLPhotographicImageStorage, PRIVATE])
def test_an_image_cut_short_anywhere_is_still_an_image(tmp_path, kind):
    data = dicom(kind, pixels=True)
    for length in range(len(data)):
        (tmp_path / f"{length}.dcm").write_bytes(data[:length])
    assert len(find_images(tmp_path)) == len(data)
