"""Learn one step's models. Each step reads those of the steps before it from the package."""

from enface import Engine
from enface.json_lines import MethodName
from enface.recognition.scoring import ENDING
from enface.support.outputs import write_outputs
from training.recognition.appearance import learn_appearance
from training.recognition.photos import TrainingPhotos
from training.recognition.pixel_methods import learn_eigenface, learn_waveletface
from training.recognition.scoring import learn_scorings
from training.script import arguments, save_trained

parser = arguments(__doc__)
parser.add_argument("step", choices=["appearance", "papers", "scoring"])
parser.add_argument("--method", type=MethodName, action="append", help="for scoring; all unless you say")
options, engine = parser.parse_args(), Engine()
if options.step == "appearance":
    save_trained(options.output, "appearance", learn_appearance(engine, TrainingPhotos.load(engine, options.data)))
elif options.step == "papers":
    photos = TrainingPhotos.load(engine, options.data)
    save_trained(options.output, "waveletface", learn_waveletface(engine, photos))
    save_trained(options.output, "eigenface", learn_eigenface(engine, photos))
else:
    for scoring in learn_scorings(engine, options.data, options.method or list(MethodName)):
        write_outputs({options.output / f"{scoring.family}{ENDING}": scoring.as_bytes()})
        costs = {name: value for name, value in vars(scoring.normalisation).items() if "cost" in name}
        print(f"{scoring.family}: {scoring.impostors}, {costs}")
