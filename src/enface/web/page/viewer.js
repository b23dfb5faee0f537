// A WebGL viewer for the heads that this server writes. Its axes are glTF's: y is up, and a head faces +z.
import { readGlb } from "./glb.js";

const VERTEX_SHADER = `#version 300 es
  layout(location = 0) in vec3 position;
  layout(location = 1) in vec2 place;
  uniform mat4 placing;
  out vec2 uv;
  void main() {
    vec3 placed = (placing * vec4(position, 1)).xyz;
    uv = place;
    gl_Position = vec4(5.6 * placed.xy, -placed.z, 1.0 - placed.z);
  }`;
const FRAGMENT_SHADER = `#version 300 es
  precision mediump float;
  uniform sampler2D skin;
  in vec2 uv;
  out vec4 colour;
  void main() { colour = texture(skin, uv) * vec4(vec3(gl_FrontFacing ? 1.0 : 0.5), 1); }`;
const KEYS = { ArrowLeft: [10, 0], ArrowRight: [-10, 0], ArrowUp: [0, 10], ArrowDown: [0, -10] };
const CENTRE = [0, 0.025, -0.07]; // of a head, in metres
const MOVEMENT_SHOWN = 0.3; // of an animation's shifts, so that someone who walks stays in view

/** A turn by our angles, in degrees, about the head's centre. */
const turned = ({ yaw, pitch, roll = 0 }) =>
  new DOMMatrix().rotateAxisAngle(0, 0, 1, -roll).rotateAxisAngle(1, 0, 0, -pitch).rotateAxisAngle(0, 1, 0, -yaw);

/** An animation's quaternion and translation, as a matrix. */
function moved({ turn: [x, y, z, w], shift }) {
  const degrees = (Math.atan2(Math.hypot(x, y, z), w) * 360) / Math.PI;
  return new DOMMatrix().translate(...shift.map((metres) => MOVEMENT_SHOWN * metres)).rotateAxisAngle(x, y, z, degrees);
}

function morphed({ positions, targets }, expression) {
  const sum = positions.slice();
  for (const [name, offsets] of targets) {
    const weight = expression[name];
    if (weight) for (let index = 0; index < sum.length; index++) sum[index] += weight * offsets[index];
  }
  return sum;
}

function startProgram(gl) {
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
  return program;
}

/** Shows .glb files on the canvas, for as long as `scope` lasts. */
export function headViewer(scope, canvas) {
  canvas.width = canvas.height = 900;
  const gl = canvas.getContext("webgl2", { preserveDrawingBuffer: true });
  if (!gl) throw new Error("This browser has no WebGL, so the head can only be downloaded.");
  const program = startProgram(gl);
  const buffers = [gl.createBuffer(), gl.createBuffer()];
  let head; // as it was read
  let orbit; // how the user has turned it
  let state; // how it has moved itself, and its expression
  let seconds = 0;
  let nextFrame = null;
  scope.onEnd(() => {
    pause();
    gl.getExtension("WEBGL_lose_context")?.loseContext(); // a browser allows only a few at once
  });

  function draw() {
    const placing = turned(orbit)
      .multiply(state.movement)
      .translate(...CENTRE.map((metres) => -metres));
    gl.uniformMatrix4fv(gl.getUniformLocation(program, "placing"), false, placing.toFloat32Array());
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    for (const part of head.parts) {
      [morphed(part, state.expression), part.places].forEach((data, location) => {
        gl.bindBuffer(gl.ARRAY_BUFFER, buffers[location]);
        gl.bufferData(gl.ARRAY_BUFFER, data, gl.STREAM_DRAW);
        gl.enableVertexAttribArray(location);
        gl.vertexAttribPointer(location, 3 - location, gl.FLOAT, false, 0, 0);
      });
      gl.bufferData(gl.ELEMENT_ARRAY_BUFFER, part.indices, gl.STREAM_DRAW);
      gl.drawElements(gl.TRIANGLES, part.indices.length, gl.UNSIGNED_INT, 0);
    }
  }

  function turn(yaw, pitch) {
    orbit = { yaw: orbit.yaw + yaw, pitch: Math.max(-70, Math.min(70, orbit.pitch + pitch)) };
    draw();
  }

  /** Play the file's animation, round and round, from where it was paused. */
  function play() {
    pause();
    const started = performance.now() / 1000 - seconds;
    const step = () => {
      seconds = (performance.now() / 1000 - started) % (head.animation.seconds || Infinity);
      const now = head.animation.at(seconds);
      state = { movement: moved(now), expression: now.expression };
      draw();
      nextFrame = requestAnimationFrame(step);
    };
    step();
  }

  function pause() {
    cancelAnimationFrame(nextFrame);
  }

  /** Show a file. Returns whether it has an animation. */
  async function show(task, blob) {
    pause();
    head = await task.wait(readGlb(blob));
    gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, gl.RGBA, gl.UNSIGNED_BYTE, head.texture);
    gl.generateMipmap(gl.TEXTURE_2D);
    orbit = { yaw: head.animation ? 0 : 25, pitch: 0 };
    state = { movement: new DOMMatrix(), expression: head.expression };
    seconds = 0;
    draw();
    return Boolean(head.animation);
  }

  /** Give the head a pose in degrees and, if the file has a rig, an expression: weights by name. */
  function follow(pose, expression) {
    orbit = { yaw: 0, pitch: 0 };
    state = { movement: turned(pose), expression };
    draw();
  }

  canvas.onpointerdown = ({ pointerId }) => canvas.setPointerCapture(pointerId);
  canvas.onpointermove = ({ buttons, movementX, movementY }) => buttons && turn(-movementX / 2, -movementY / 2);
  canvas.onkeydown = (event) => {
    if (!KEYS[event.key]) return;
    event.preventDefault();
    turn(...KEYS[event.key]);
  };
  return { show, play, pause, follow };
}
