from dataclasses import replace

import numpy as np
import pytest
import trimesh
from PIL import Image

import enface
from enface.errors import BadArgumentError, DifferentPeopleError
from enface.evaluation.heads import surface_distance, true_face
from enface.geometry.camera import View
from enface.geometry.mesh import SurfacePoints
from enface.geometry.pose import Pose
from enface.head.fitting.dense_fit import DenseFit, Measurements, fit_dense
from enface.head.reconstruction import fit_head
from enface.head.rendering import over
from enface.head.synthetic import HEAD_CENTRE, photograph, synthetic_head
from enface.head.texture.layout import GRID, regions, resized
from enface.imaging.reading import Photo
from enface.models.generic_head import generic_head
from enface.papers import single_view
from enface.papers.multi_view.s4_alignment import front_of, frontal_views
from enface.papers.multi_view.settings import DEFAULT, PRINTED
from enface.papers.single_view.s2b_face_spaces import example_surfaces
from tests.support import SEEDS, cfp, london, rendered, saved
from tests.support import enface as run


@pytest.fixture(scope="module")
def head():
    return enface.reconstruct([rendered("Head B", yaw) for yaw in (0, 35, -35)])


def test_the_fit_is_nearer_the_truth_than_the_generic_head(head):
    truth = true_face(synthetic_head(SEEDS["Head B"]))
    assert surface_distance(truth, head.mesh.vertices) < min(
        1.5, 0.8 * surface_distance(truth, generic_head().vertices)
    )
    assert [pose.yaw for pose in head.poses] == pytest.approx([0, 35, -35], abs=4)


def test_more_views_see_more(head):
    assert 0.2 < enface.reconstruct(rendered("Head B")).seen_share < head.seen_share < head.face_seen_share <= 1


def test_the_backdrop_stays_off_the_head():
    mesh, size = synthetic_head(SEEDS["Head A"]), (400, 400)
    views = [View.framing(Pose(yaw), HEAD_CENTRE, size, 1.1) for yaw in (0, 40)]
    photos = [over(mesh.render(view, size), np.full((*size, 3), (0, 255, 0), np.uint8)) for view in views]
    red, green, _ = enface.reconstruct(photos).mesh.texture.astype(int).transpose(2, 0, 1)
    assert np.mean(green > red + 25) < 0.002


def test_a_darker_photo_leaves_the_two_sides_alike():
    photos = [rendered("Head A", 40), (rendered("Head A", -40) * 0.55).astype(np.uint8)]
    left, right = np.hsplit(enface.reconstruct(photos).mesh.texture[350:750, 250:774].astype(float), 2)
    assert left.mean() == pytest.approx(right.mean(), rel=0.05)


def test_a_known_focal_length_gives_the_distance_of_a_close_up():
    view = View.framing(Pose(15), np.zeros(3), (600, 600), 1.6, distance_mm=320)
    pixels = over(synthetic_head(SEEDS["Head A"]).render(view, (600, 600)), 150)
    assert enface.reconstruct(Photo(pixels, view.camera.focal)).views[0].translation[2] == pytest.approx(320, rel=0.15)


def test_a_portrait_has_the_pose_that_was_asked_for(head):
    assert enface.find_faces(head.render(yaw=30, pitch=15))[0].pose.error_from(Pose(30, 15)) < 4


@pytest.mark.parametrize(
    "views", [["neutral_left_3quarter"], ["neutral_left_profile", "neutral_front", "smiling_right_profile"]]
)
def test_a_frontal_view_of_real_photos_is_recognised(london_gallery, views):
    [match] = london_gallery.identify(enface.frontalize([london(4, view) for view in views]))
    assert (match.name, match.pose.turn < 8) == ("004", True)


def test_the_odd_photo_is_named_unless_the_user_insists():
    photos = [london(1), odd := london(2), london(1, "smiling_left_3quarter"), london(1, "neutral_right_profile")]
    with pytest.raises(DifferentPeopleError, match=odd.name):
        enface.reconstruct(photos)
    assert len(enface.reconstruct(photos, force=True).poses) == 4


@pytest.mark.parametrize(("ending", "unit_mm"), [("glb", 1000), ("obj", 1), ("ply", 1)])
def test_exports_are_upright_coloured_and_in_their_units(head, tmp_path, ending, unit_mm):
    head.save(path := tmp_path / f"a head #1.{ending}")
    mesh = trimesh.load_mesh(path)
    assert mesh.bounds * unit_mm == pytest.approx(trimesh.PointCloud(head.mesh.vertices * [1, -1, -1]).bounds, abs=0.01)
    colours = (mesh.visual if ending == "ply" else mesh.visual.to_color()).vertex_colors
    red, _, blue, _ = colours[mesh.vertices[:, 2].argmax()].tolist()  # the tip of the nose
    assert red > blue + 10


def test_an_unknown_ending_is_refused(head, tmp_path):
    with pytest.raises(BadArgumentError):
        head.save(tmp_path / "head.stl")


def test_a_head_gives_its_shape_and_each_photos_expression_camera_and_residuals():
    generic, mesh, size = generic_head(), synthetic_head(SEEDS["Head A"]), (1400, 1000)
    gaping = mesh.vertices + 0.5 * generic.expression_modes[generic.expression_names.index("jawOpen")]
    meshes = [replace(mesh, vertices=gaping), mesh]
    views = [View.framing(Pose(yaw), np.array([60.0, 0, 0]), size, 2.6, 1200) for yaw in (-25, 5)]
    photos = [over(each.render(view, size, oversample=1), 150) for each, view in zip(meshes, views, strict=True)]
    faces = [enface.find_faces(photo)[0] for photo in photos]  # they hold crops, at another scale
    head = enface.reconstruct(faces)
    assert generic.shaped(head.shape)[generic.landmarks] == pytest.approx(head.neutral[generic.landmarks], abs=2)
    assert head.expressions[0]["jawOpen"] > 0.3 > 0.1 > head.expressions[1]["jawOpen"]
    assert (head.reference, head.photo_sizes) == (1, [size, size])
    true, fitted = views[1].project(mesh.vertices), head.cameras[1].project(head.mesh.vertices)
    assert np.linalg.norm((true - fitted)[generic.landmarks[17:], :2], axis=1).mean() < 2 * 2.6
    assert head.residuals[1][30] == pytest.approx(faces[1].points[30] - fitted[generic.landmarks[30], :2], abs=0.01)
    assert np.isnan(head.residuals[0]).any()  # the far jaw
    assert np.nanmean(np.abs(head.residuals)) < 2.6


@pytest.mark.parametrize("marked", [range(68), [8, 27, 30, 33, 36, 39, 42, 45, 48, 54]])
def test_a_users_own_points_give_the_head_and_its_colours(marked):
    mesh, size, marked = synthetic_head(SEEDS["Head B"]), (400, 400), list(marked)
    faces = []
    for view in (View.framing(Pose(yaw), HEAD_CENTRE, size, 1.2) for yaw in (0, 30)):
        points = np.full((68, 2), np.nan)
        points[marked] = view.project(mesh.vertices[generic_head().landmarks[marked]])[:, :2]
        faces.append(enface.Face.from_points(over(mesh.render(view, size), 150), points))
    head, truth = fit_head(faces, len(mesh.texture)), true_face(mesh)
    assert surface_distance(truth, head.mesh.vertices) < surface_distance(truth, generic_head().vertices)
    assert np.abs(head.mesh.texture.astype(int) - mesh.texture)[85:165, 75:150].mean() < 10  # grey levels, on the face
    assert np.isfinite(head.residuals[0][:, 0]).sum() <= len(marked)


def test_the_command_gives_the_papers_view_for_waveletface(tmp_path):
    photo, target = saved(tmp_path / "left.jpg", rendered("Head A", 35)), tmp_path / "front.png"
    pictures = []
    for printed in (False, True):
        options = ["--method", "waveletface", "--size", 96, *["--as-printed"] * printed]
        assert run("frontalize", photo, "-o", target, *options).status == 0
        pictures.append(np.array(Image.open(target)))
        assert np.array_equal(pictures[-1], enface.frontalize(photo, method="waveletface", size=96, as_printed=printed))
    assert not np.array_equal(*pictures)
    assert run("frontalize", photo, "-o", target, "--as-printed").status == 2


@pytest.mark.parametrize("settings", [DEFAULT, PRINTED])
def test_the_papers_frontal_view_undoes_the_pose(settings):
    mesh = front_of(synthetic_head(SEEDS["Head A"]).vertices)[None]
    front, side, other = (
        frontal_views(enface.find_faces(photo)[0], mesh, settings=settings)[0][0, 45:150, 20:92].ravel()
        for photo in (rendered("Head A"), rendered("Head A", 40, 10, 20), rendered("Head B"))
    )
    assert np.corrcoef(front, side)[0, 1] > max(0.8, np.corrcoef(front, other)[0, 1])


def test_pose_classes_are_nine_degrees_apart_and_stop_at_45():
    assert single_view.PRINTED.pose_class(Pose(80, -13, 5)) == Pose(45, -9, 9)


def test_the_single_view_method_moves_toward_the_true_surface():
    mean, gains = example_surfaces(63).mean(axis=0), []
    for seed in range(200, 206):
        truth, face = synthetic_head(seed), generic_head().is_face
        found = enface.reconstruct(photograph(truth, Pose(27)), method="eigenface").mesh.vertices
        gains.append(np.corrcoef((found - mean)[face].ravel(), (truth.vertices - mean)[face].ravel())[0, 1])
    assert np.mean(gains) > 0.15


def test_the_misfit_caps_outliers_on_both_sides():
    generic, view = generic_head(), View.framing(Pose(), np.zeros(3), (400, 400), 1.0)
    points, anchors = view.project(generic.dense_points)[:, :2], SurfacePoints.at_vertices(generic.dense)

    def misfit(miss):
        seen = Measurements.of_points(anchors, points + miss * np.eye(len(points), 2), np.ones(len(points)))
        return fit_dense([seen], DenseFit.starting_at([view]), 1).misfit[0]

    assert misfit(-100) == pytest.approx(misfit(100), abs=0.01)


def test_a_grey_backdrop_is_not_taken_for_hair():
    texture = enface.reconstruct(rendered("Head B")).mesh.texture  # its scalp is smaller than the fitted one
    assert np.median(resized(texture, GRID)[regions().scalp > 0.9]) < 90


def test_a_mouth_behind_a_hand_does_not_pass_for_a_calm_one():
    behind_a_hand, speaking = cfp(47, number=2), cfp(47, number=1)
    assert enface.reconstruct([behind_a_hand, speaking]).reference == 1


@pytest.mark.parametrize("person", [84, 92, 106])
def test_a_cap_that_the_frame_cuts_leaves_no_band_on_the_forehead(person):
    brightness = resized(enface.reconstruct(cfp(person)).mesh.texture, GRID).mean(axis=2)
    parts = regions()
    above_brows = (parts.forehead > 0.9) & (parts.skin > 0.5) & (parts.front > 0.9)
    assert np.percentile(brightness[above_brows], 10) > 0.7 * np.median(brightness[parts.skin * parts.face > 0.3])


def test_a_glimpse_of_a_purple_backdrop_does_not_dye_the_hair():
    head = enface.reconstruct([cfp(100), cfp(100, "profile"), cfp(100, "profile", 2)], force=True)
    _, green, blue = np.median(resized(head.mesh.texture, GRID)[regions().scalp > 0.9], axis=0)
    assert blue < green + 12
