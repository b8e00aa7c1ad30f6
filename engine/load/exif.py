"""What a photo's EXIF says."""

from datetime import datetime

from PIL import ExifTags, Image


def date_taken(image: Image.Image) -> datetime | None:
    try:
        text = image.getexif().get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal]
        return datetime.strptime(text, "%Y:%m:%d %H:%M:%S")
    except Exception:  # broken EXIF fails in many ways
        return None
