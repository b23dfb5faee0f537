"""Learn one step's models. Each step reads those of the steps before it from the package."""

from enface import Engine
from enface.json_lines import MethodName
from training.recognition.appearance import learn_appearance
from training.recognition.photos import TrainingPhotos
from training.recognition.pixel_methods import learn_eigenface, learn_waveletface
from training.recognition.scoring import learn_scoring
from training.script import arguments, save_trained

parser = arguments(__doc__)
parser.add_argument("step", choices=["appearance", "papers", "scoring"])
parser.add_argument("--method", type=MethodName, action="append", help="for scoring; all unless you say")
options, engine = parser.parse_args(), Engine()
photos = TrainingPhotos.load(engine, options.data)
if options.step == "appearance":
    save_trained(options.output, "appearance", learn_appearance(engine, photos))
elif options.step == "papers":
    save_trained(options.output, "waveletface", learn_waveletface(engine, photos))
    save_trained(options.output, "eigenface", learn_eigenface(engine, photos))
else:
    for method in (engine.recogniser(name).method for name in options.method or MethodName):
        save_trained(options.output, f"{method.family}.scoring", learn_scoring(engine, method, photos))
