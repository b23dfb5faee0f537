// A WebGL viewer for the heads that this server writes: one mesh, with one texture.

const VERTEX_SHADER = `#version 300 es
  layout(location = 0) in vec3 position;
  layout(location = 1) in vec2 place;
  uniform mat3 rotation;
  out vec2 uv;
  void main() {
    vec3 turned = rotation * (position * vec3(1, -1, -1) - vec3(0, -0.015, 0.065));
    uv = place;
    gl_Position = vec4(6.2 * turned.x, -6.2 * turned.y, 2.0 * turned.z, 1.0 + turned.z);
  }`;
const FRAGMENT_SHADER = `#version 300 es
  precision mediump float;
  uniform sampler2D skin;
  in vec2 uv;
  out vec4 colour;
  void main() { colour = gl_FrontFacing ? texture(skin, uv) : vec4(0.35, 0.35, 0.37, 1); }`;
const KEYS = { ArrowLeft: [10, 0], ArrowRight: [-10, 0], ArrowUp: [0, 10], ArrowDown: [0, -10] };

/** Rz(roll) · Rx(−pitch) · Ry(yaw) as three columns, with x right, y down and z away. Angles are in degrees. */
function rotationColumns({ yaw, pitch, roll }) {
  const [[cy, sy], [cx, sx], [cz, sz]] = [yaw, -pitch, roll].map((degrees) => {
    const radians = (degrees * Math.PI) / 180;
    return [Math.cos(radians), Math.sin(radians)];
  });
  const unrolled = [
    [cy, sx * sy, -cx * sy],
    [0, cx, sx],
    [sy, -sx * cy, cx * cy],
  ];
  return unrolled.map(([x, y, z]) => [cz * x - sz * y, sz * x + cz * y, z]);
}

async function readGlb(blob) {
  const file = await blob.arrayBuffer();
  const jsonLength = new DataView(file).getUint32(12, true);
  const gltf = JSON.parse(new TextDecoder().decode(new Uint8Array(file, 20, jsonLength)));
  const bytes = ({ bufferView }) => {
    const { byteOffset = 0, byteLength } = gltf.bufferViews[bufferView];
    return new Uint8Array(file, 28 + jsonLength + byteOffset, byteLength);
  };
  const { attributes, indices } = gltf.meshes[0].primitives[0];
  const [positions, places, triangles] = [attributes.POSITION, attributes.TEXCOORD_0, indices].map(
    (index) => gltf.accessors[index],
  );
  const skin = await createImageBitmap(new Blob([bytes(gltf.images[0])]));
  return { positions: bytes(positions), places: bytes(places), indices: bytes(triangles), triangles, skin };
}

/** Returns a function that shows a .glb file on the canvas, for as long as `scope` lasts. */
export function headViewer(scope, canvas) {
  canvas.width = canvas.height = 900;
  const gl = canvas.getContext("webgl2", { preserveDrawingBuffer: true });
  if (!gl) throw new Error("This browser has no WebGL, so the head can only be downloaded.");
  scope.onEnd(() => gl.getExtension("WEBGL_lose_context")?.loseContext()); // a browser allows only a few at once
  const program = gl.createProgram();
  for (const [kind, source] of [
    [gl.VERTEX_SHADER, VERTEX_SHADER],
    [gl.FRAGMENT_SHADER, FRAGMENT_SHADER],
  ]) {
    const shader = gl.createShader(kind);
    gl.shaderSource(shader, source);
    gl.compileShader(shader);
    gl.attachShader(program, shader);
  }
  gl.linkProgram(program);
  gl.useProgram(program);
  gl.enable(gl.DEPTH_TEST);
  gl.bindBuffer(gl.ELEMENT_ARRAY_BUFFER, gl.createBuffer());
  gl.bindTexture(gl.TEXTURE_2D, gl.createTexture());
  const buffers = [gl.createBuffer(), gl.createBuffer()];
  let pose, triangles;

  function turn(yaw, pitch) {
    pose = { yaw: pose.yaw + yaw, pitch: Math.max(-70, Math.min(70, pose.pitch + pitch)), roll: 0 };
    gl.uniformMatrix3fv(gl.getUniformLocation(program, "rotation"), false, rotationColumns(pose).flat());
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    gl.drawElements(gl.TRIANGLES, triangles.count, triangles.componentType, 0);
  }

  canvas.onpointerdown = ({ pointerId }) => canvas.setPointerCapture(pointerId);
  canvas.onpointermove = ({ buttons, movementX, movementY }) => buttons && turn(-movementX / 2, -movementY / 2);
  canvas.onkeydown = (event) => {
    if (!KEYS[event.key]) return;
    event.preventDefault();
    turn(...KEYS[event.key]);
  };

  return async (task, blob) => {
    const mesh = await task.wait(readGlb(blob));
    [mesh.positions, mesh.places].forEach((data, location) => {
      gl.bindBuffer(gl.ARRAY_BUFFER, buffers[location]);
      gl.bufferData(gl.ARRAY_BUFFER, data, gl.STATIC_DRAW);
      gl.enableVertexAttribArray(location);
      gl.vertexAttribPointer(location, 3 - location, gl.FLOAT, false, 0, 0);
    });
    gl.bufferData(gl.ELEMENT_ARRAY_BUFFER, mesh.indices, gl.STATIC_DRAW);
    gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, gl.RGBA, gl.UNSIGNED_BYTE, mesh.skin);
    gl.generateMipmap(gl.TEXTURE_2D);
    [pose, triangles] = [{ yaw: 25, pitch: 0 }, mesh.triangles];
    turn(0, 0);
  };
}
