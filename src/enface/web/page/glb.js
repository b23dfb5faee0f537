// Reads the .glb files that this server writes: parts that share a texture, with morph targets and one animation.

const WIDTHS = { SCALAR: 1, VEC2: 2, VEC3: 3, VEC4: 4 };
const FLOAT = 5126;

export async function readGlb(blob) {
  const file = await blob.arrayBuffer();
  const jsonLength = new DataView(file).getUint32(12, true);
  const gltf = JSON.parse(new TextDecoder().decode(new Uint8Array(file, 20, jsonLength)));
  const start = (view) => 28 + jsonLength + gltf.bufferViews[view].byteOffset;

  function numbers(accessor) {
    const { bufferView, componentType, count, type } = gltf.accessors[accessor];
    const Kind = componentType === FLOAT ? Float32Array : Uint32Array;
    return new Kind(file, start(bufferView), count * WIDTHS[type]);
  }

  const parts = gltf.meshes.map(({ primitives: [{ attributes, indices, targets = [] }], extras }) => ({
    positions: numbers(attributes.POSITION),
    places: numbers(attributes.TEXCOORD_0),
    indices: numbers(indices),
    targets: targets.map((target, index) => [extras.targetNames[index], numbers(target.POSITION)]),
  }));
  const [{ bufferView }] = gltf.images;
  const picture = new Uint8Array(file, start(bufferView), gltf.bufferViews[bufferView].byteLength);
  const [{ weights = [], extras }] = gltf.meshes; // the skin, which has every target
  const named = (values) => Object.fromEntries([...values].map((value, index) => [extras.targetNames[index], value]));
  return {
    parts,
    texture: await createImageBitmap(new Blob([picture])),
    expression: named(weights),
    animation: gltf.animations && readAnimation(gltf.animations[0], numbers, named),
  };
}

/** Returns its length in seconds, and a function that gives the head's turn, shift and expression at a time. */
function readAnimation({ channels, samplers }, numbers, named) {
  const times = numbers(samplers[0].input);
  const track = (path) => numbers(samplers[channels.find(({ target }) => target.path === path).sampler].output);
  const [turns, shifts, weights] = ["rotation", "translation", "weights"].map(track);

  function at(time) {
    const before = times.findLastIndex((each) => each <= time);
    const after = Math.min(before + 1, times.length - 1);
    const share = (time - times[before]) / (times[after] - times[before] || Infinity);
    const blended = (values) => {
      const width = values.length / times.length;
      const first = values.slice(before * width, (before + 1) * width);
      return first.map((value, index) => value + share * (values[after * width + index] - value));
    };
    return { turn: blended(turns), shift: blended(shifts), expression: named(blended(weights)) };
  }

  return { seconds: times.at(-1), at };
}
