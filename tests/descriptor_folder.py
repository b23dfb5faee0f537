"""The folder of the descriptor's copy in `face_recognition_models`. That package can't be imported."""

from importlib import metadata

FOLDER = metadata.distribution("face_recognition_models").locate_file("face_recognition_models/models")

if __name__ == "__main__":
    print(FOLDER)
