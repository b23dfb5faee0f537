"""Learn the appearance model, the three methods' models and their thresholds, in that order."""

import numpy as np

from enface.recognition.choice import METHODS, Choice
from enface.recognition.fusion_observer import Observer
from training.recognition.appearance import learn_appearance
from training.recognition.fusion import learn_metric, measure
from training.recognition.photos import TrainingPhotos
from training.recognition.pixel_methods import learn_eigenface, learn_waveletface
from training.recognition.thresholds import measure_thresholds
from training.script import data_folder, save_trained

photos = TrainingPhotos.load(data_folder(__doc__))
save_trained("appearance", learn_appearance(photos))
save_trained("waveletface", learn_waveletface(photos))
save_trained("eigenface", learn_eigenface(photos))
metric = learn_metric(measure(photos, Observer()))
save_trained("fusion", {name: value.astype(np.float32) for name, value in vars(metric).items() if name[0] != "_"})
for name in METHODS:
    save_trained(f"{name}_thresholds", measure_thresholds(Choice.of(name).method(), photos).arrays())
