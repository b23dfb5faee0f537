"""Texture coordinates for half a head: one chart, with little stretch and no flipped triangle."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from enface.support.arrays import Floats, Indices
from training.decimate import boundary_edges

MARGIN = 0.01


def unwrap_half(vertices: Floats, triangles: Indices, density: Floats) -> Floats:
    """Map the half x ≥ 0 into the unit square, with the midline from throat to crown on u = 0.

    `density` is the wanted number of texels per mm at each vertex, relative to the others.
    """
    used, local = np.unique(triangles, return_inverse=True)
    local = local.reshape(-1, 3)
    edges = np.stack([local, np.roll(local, 1, axis=1)], axis=-1).reshape(-1, 2)
    linked = sparse.csr_matrix((np.ones(len(edges)), tuple(edges.T)), (len(used),) * 2)
    linked = (linked + linked.T).sign()
    average = sparse.diags(1 / np.asarray(linked.sum(axis=1)).ravel()) @ linked

    rim, crown = _rim(vertices[used], local)
    chart = np.zeros((len(used), 2))
    arc = np.linspace(0, np.pi, len(rim) - crown + 1)[:-1]
    chart[rim[:crown], 1] = np.linspace(200, -200, crown + 1)[:-1]
    chart[rim[crown:]] = 200 * np.column_stack([np.sin(arc), -np.cos(arc)])
    inner = np.setdiff1d(np.arange(len(used)), rim)
    laplacian = (sparse.identity(len(used)) - average).tocsr()[inner]
    chart[inner] = spsolve(laplacian[:, inner].tocsc(), -laplacian[:, rim] @ chart[rim])  # Tutte: no flips

    # Smoothing opens the slivers between the closed lips, which would otherwise get no texels.
    rest = vertices[used]
    for _ in range(2):
        rest[inner] = ((rest + average @ rest) / 2)[inner]
    chart = _relaxed(chart, rest[local] * density[triangles].mean(axis=1)[:, None, None], local, rim[: crown + 1])

    uv = np.zeros((len(vertices), 2))
    uv[used] = (chart - chart.min(axis=0)) / np.ptp(chart, axis=0) * [1 - 2 * MARGIN, 1 - 2 * MARGIN] + [0, MARGIN]
    return uv


def _rim(vertices: Floats, triangles: Indices) -> tuple[Indices, int]:
    """The boundary from the throat up the face, and the crown's place in it."""
    following = dict(boundary_edges(triangles).tolist())
    loop = [next(iter(following))]
    while len(loop) < len(following):
        loop.append(following[loop[-1]])
    rim = np.array(loop)
    rim = np.roll(rim, -int(np.where(vertices[rim, 0] == 0, vertices[rim, 1], -np.inf).argmax()))
    if vertices[rim[1], 0] != 0:
        rim = np.roll(rim[::-1], 1)
    return rim, int(vertices[rim, 1].argmin())


def _relaxed(chart: Floats, corners: Floats, triangles: Indices, on_axis: Indices) -> Floats:
    """Lower the symmetric Dirichlet energy, which forbids flips (Rabinovich and others, 2017)."""
    rest = np.linalg.qr((corners[:, 1:] - corners[:, :1]).transpose(0, 2, 1))[1]
    drawn = (chart[triangles[:, 1:]] - chart[triangles[:, :1]]).transpose(0, 2, 1)
    rest[:, 1] *= np.sign(np.linalg.det(rest) * np.linalg.det(drawn))[:, None]
    area = np.abs(np.linalg.det(rest))
    gradients = np.array([[-1, -1], [1, 0], [0, 1]]) @ np.linalg.inv(rest)  # (T, corner, 2)
    free = np.setdiff1d(np.arange(chart.size), np.append(2 * on_axis, 1))

    def jacobians(uv: Floats) -> Floats:
        found: Floats = uv[triangles].transpose(0, 2, 1) @ gradients
        return found

    def energy(uv: Floats) -> float:
        determinant, size = np.linalg.det(jacobians(uv)), (jacobians(uv) ** 2).sum(axis=(1, 2))
        return float(area @ (size * (1 + determinant**-2))) if determinant.min() > 0 else np.inf

    rows = np.broadcast_to(np.arange(4 * len(area)).reshape(-1, 2, 2, 1, 1), (len(area), 2, 2, 3, 2))
    columns = np.broadcast_to((2 * triangles[:, :, None] + [0, 1])[:, None, None], rows.shape)
    for _ in range(150):
        left, stretch, right = np.linalg.svd(current := jacobians(chart))
        stiffness = np.sqrt(area[:, None] * (1 + 1 / stretch + stretch**-2 + stretch**-3))
        weight = (left * stiffness[:, None]) @ left.transpose(0, 2, 1)
        entries = np.einsum("tia,tcj->tijca", weight, gradients)
        system = sparse.csc_matrix((entries.ravel(), (rows.ravel(), columns.ravel())))[:, free]
        step = np.zeros(chart.size)
        step[free] = spsolve(system.T @ system, system.T @ (weight @ (left @ right - current)).ravel())
        chart = min((chart + step.reshape(-1, 2) * 0.5**halvings for halvings in range(14)), key=energy)
    return chart
