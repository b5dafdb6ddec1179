"""Reading a URDF as makers ship it. MuJoCo compiles it, once it holds only what physics needs."""

import re
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder, tostring
from xml.parsers import expat

import mujoco
import numpy as np
from scipy.spatial import QhullError

from qw_jax.errors import InputError
from qw_jax.robots.importer.bulk import check_asset
from qw_jax.robots.importer.packages import mesh_file
from qw_jax.robots.importer.shapes import hull
from qw_jax.robots.importer.skeleton import listed

MOMENTS = ("ixx", "ixy", "ixz", "ixy", "iyy", "iyz", "ixz", "iyz", "izz")
LEAST_MASS_KG, LEAST_INERTIA = 1e-9, 1e-12  # MuJoCo lets nothing move that has none


def read_urdf(text: str, file: Path, changes: list[str]) -> tuple[mujoco.MjModel, dict[str, float]]:
    """The model, and the speed limit of each joint that has one."""
    robot = _parsed(text)
    links, joints = robot.findall("link"), robot.findall("joint")
    robot[:] = links + joints
    changes.append("Read the URDF's links, joints and collision shapes, and left out its visuals.")
    if not any(_number(mass, "value") for mass in robot.iterfind("link/inertial/mass")):
        raise InputError("its links have no mass; give each an <inertial>")
    for link in links:
        link[:] = link.findall("inertial") + link.findall("collision")
        _name_collisions(link)
    if mended := [link.get("name", "") for link in links if _mend_inertia(link)]:
        changes.append(f"Evened out the inertia of {listed(mended)}: no real body has such moments.")
    speed_limits = {}
    for joint in joints:
        _simplify_joint(joint)
        if (speed := _number(joint.find("limit"), "velocity")) > 0:
            speed_limits[joint.get("name", "")] = speed

    hulls = _pack_meshes(robot, file)
    spec = mujoco.MjSpec.from_string(tostring(robot, encoding="unicode"), assets=hulls)
    spec.compiler.fusestatic, spec.compiler.balanceinertia = False, True
    spec.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_FALSE
    spec.compiler.boundmass, spec.compiler.boundinertia = LEAST_MASS_KG, LEAST_INERTIA
    return spec.compile(), speed_limits


def _parsed(text: str) -> Element:
    """As leniently as ROS reads it: with any comments, anything before the declaration, and undeclared prefixes."""
    bare = re.sub(r"(?s)<!--.*?(?:-->|\Z)|<\?.*?(?:\?>|\Z)", lambda found: "\n" * found[0].count("\n"), text)
    parser, tree = expat.ParserCreate(), TreeBuilder()
    parser.StartElementHandler, parser.EndElementHandler = tree.start, tree.end
    try:
        parser.Parse(bare, True)
    except expat.ExpatError as error:
        raise InputError(f"it is not valid XML ({error}); correct it") from None
    return tree.close()


def _number(element: Element | None, name: str) -> float:
    """An attribute's value, or 0 if it is not given."""
    if element is None:
        return 0.0
    try:
        if np.isfinite(value := float(element.get(name, 0))):
            return value
    except ValueError:
        pass
    raise InputError(f"its <{element.tag}> has {name}={element.get(name)!r}, which is not a number; correct it")


def _name_collisions(link: Element) -> None:
    """After their link, since their own names are optional and often repeat."""
    collisions, name = link.findall("collision"), link.get("name", "")
    for number, collision in enumerate(collisions, 1):
        collision[:] = collision.findall("origin") + collision.findall("geometry")
        collision.set("name", name if len(collisions) == 1 else f"{name}:{number}")


def _mend_inertia(link: Element) -> bool:
    """Whether the link's inertia was impossible. It then becomes a ball's."""
    inertia = link.find("inertial/inertia")
    if inertia is None:
        return False
    moments = np.linalg.eigvalsh(np.reshape([_number(inertia, name) for name in MOMENTS], (3, 3)))
    possible = moments[0] > LEAST_INERTIA and moments[0] + moments[1] >= moments[2]
    if not possible:
        mean = max(float(np.abs(moments).mean()), LEAST_INERTIA)
        inertia.attrib = {name: str(mean * (name[1] == name[2])) for name in MOMENTS}
    return not possible and bool(moments.any())


def _simplify_joint(joint: Element) -> None:
    name, limit = joint.get("name"), joint.find("limit")
    if joint.find("mimic") is not None and joint.get("type") != "fixed":
        raise InputError(f"its joint {name} mimics another, which training cannot reproduce; remove that")
    if joint.get("type") == "floating":
        joint.set("type", "fixed")  # MuJoCo takes one only below a link called "world"; the trunk is freed later
    if limit is None:
        return
    # Exporters write zeros for what they were not told.
    if not _number(limit, "effort"):
        limit.attrib.pop("effort", None)
    low, high = _number(limit, "lower"), _number(limit, "upper")
    if joint.get("type") == "continuous" or low == high == 0:
        limit.attrib = {key: value for key, value in limit.items() if key not in ("lower", "upper")}
    elif low >= high and joint.get("type") != "fixed":
        raise InputError(f"the range of {name} is empty; put its lower limit below its upper")
    else:
        limit.attrib |= {"lower": str(low), "upper": str(high)}


def _pack_meshes(robot: Element, file: Path) -> dict[str, bytes]:
    """Point each collision mesh at an OBJ file of its own, which holds its hull."""
    loaded, hulls = dict[Path, bytes](), {}
    for number, mesh in enumerate(robot.iterfind("link/collision/geometry/mesh")):
        found = mesh_file(mesh.get("filename", ""), file)
        if found not in loaded:
            loaded[found] = "".join(f"v {x} {y} {z}\n" for x, y, z in _hull_of(found)).encode()
        hulls[f"mesh_{number}.obj"] = loaded[found]
        mesh.set("filename", f"mesh_{number}.obj")
    return hulls


def _hull_of(file: Path) -> np.ndarray:
    import trimesh

    check_asset(file)
    try:
        scene = trimesh.load_scene(file, process=False, skip_materials=True)
        points = scene.to_mesh().vertices
    except Exception as error:  # each format's reader has errors of its own
        raise InputError(f"its mesh {file} cannot be read ({error}); save it as STL, OBJ or DAE") from None
    metres = trimesh.units.unit_conversion(str(scene.units), "meters") if file.suffix.lower() == ".dae" else 1
    try:
        return hull(metres * np.array(points), most_vertices=None)
    except (QhullError, ValueError):
        raise InputError(f"its mesh {file} is empty or flat; give it a volume") from None
