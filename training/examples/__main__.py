"""Label the photos and render the heads that both networks learn from, into OUTPUT. It resumes if run again."""

from collections import defaultdict
from pathlib import Path

from enface.evaluation.datasets import Sample, london, pointing
from enface.faces.landmarks import LandmarkReader
from enface.imaging.reading import read_photo
from enface.support.parallel import core_count, in_threads
from training.examples.cast import Cast
from training.examples.labels import in_portrait, label_of, pose_of
from training.examples.pools import Example, read_pool, write_pool
from training.examples.scenes import write_scenes
from training.script import arguments

RENDERS = {"renders": 50_000, "long_hair": 20_000, "faceless": 5_000}
TURNED = 45.0

parser = arguments(__doc__)
parser.add_argument("more", type=Path, help="the folder of larger sets that training/README.md describes")
parser.add_argument("teacher", type=Path, help="the landmark network that labels the photos")
options = parser.parse_args()
work, teacher, jobs = options.output, LandmarkReader(options.teacher), core_count()
work.mkdir(parents=True, exist_ok=True)


def is_missing(name: str) -> bool:
    return not (work / f"{name}.pool").exists()


if is_missing("labels"):
    samples = [sample for sample in london(options.data) + pointing(options.data) if sample.training]
    samples += [Sample(path, f"fairface {path.stem}", True) for path in sorted(options.more.glob("fairface/*.jpg"))]
    found = in_threads(lambda sample: in_portrait(teacher, sample), samples, "Labelling", jobs)
    write_pool(work, "labels", (each for each in zip(samples, found, strict=True) if each[1]))
labelled = dict(read_pool(work, "labels"))

sets = defaultdict(list)
for sample, landmarks in labelled.items():
    name = sample.person.split()[0]
    sets["fairface_turned" if name == "fairface" and pose_of(landmarks).turn > TURNED else name].append(sample)
for name in filter(is_missing, sets):
    cut = (Example.cut_from(read_photo(sample.path).pixels, label_of(labelled[sample])) for sample in sets[name])
    write_pool(work, name, cut)

if missing := list(filter(is_missing, RENDERS)):
    cast = Cast(options.data, teacher, labelled, jobs)
    for name in missing:
        write_pool(work, name, cast.pool(name, RENDERS[name]))

if is_missing("scenes"):
    write_scenes(options.more, teacher, work, jobs)
