/** Rz(roll) · Rx(−pitch) · Ry(yaw) as three columns, with x right, y down and z away. Angles are in degrees. */
export function rotationColumns({ yaw, pitch, roll }) {
  const [[cy, sy], [cx, sx], [cz, sz]] = [yaw, -pitch, roll].map((degrees) => {
    const radians = (degrees * Math.PI) / 180;
    return [Math.cos(radians), Math.sin(radians)];
  });
  const unrolled = [[cy, sx * sy, -cx * sy], [0, cx, sx], [sy, -sx * cy, cx * cy]];
  return unrolled.map(([x, y, z]) => [cz * x - sz * y, sz * x + cz * y, z]);
}
