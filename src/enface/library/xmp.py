"""Face regions in an XMP packet. All else in it is left as it is.

The Metadata Working Group's (MWG) are read and written, and Microsoft's are read.
"""

import copy
import math
from dataclasses import dataclass

from lxml import etree
from lxml.etree import _Element as Element

from enface.errors import BadSidecarError

NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "mwg-rs": "http://www.metadataworkinggroup.com/schemas/regions/",
    "stArea": "http://ns.adobe.com/xmp/sType/Area#",
    "stDim": "http://ns.adobe.com/xap/1.0/sType/Dimensions#",
    "enface": "urn:enface:regions:1/",
}
RDF, MWG, AREA, DIM, OWN = (f"{{{uri}}}" for uri in NAMESPACES.values())
MICROSOFT = "http://ns.microsoft.com/photo/1.2/"
MP, MP_INFO, MP_REGION = (f"{{{MICROSOFT}{part}}}" for part in ("", "t/RegionInfo#", "t/Region#"))
ORIENTATION = "{http://ns.adobe.com/tiff/1.0/}Orientation"
EMPTY = f"""<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/">
 <rdf:RDF xmlns:rdf="{NAMESPACES["rdf"]}">
 </rdf:RDF>
</x:xmpmeta>
<?xpacket end="w"?>""".encode()


@dataclass(frozen=True)
class Area:
    """A rectangle by its centre and size, as shares of the picture's width and height."""

    x: float
    y: float
    w: float
    h: float


@dataclass(frozen=True, eq=False)
class FaceRegion:
    name: str  # empty for a face that nobody has named
    area: Area | None  # None for a point or a circle
    element: Element
    is_microsofts: bool = False

    @property
    def is_ours(self) -> bool:
        """Whether enface wrote this name, and nobody has changed it since."""
        return bool(self.name) and _text(_struct(self.element, f"{MWG}Extensions"), f"{OWN}Name") == self.name


class Packet:
    """An XMP document. What can't be understood raises BadSidecarError."""

    def __init__(self, content: bytes = b"") -> None:
        parser = etree.XMLParser(resolve_entities=False, load_dtd=False, no_network=True, huge_tree=True)
        try:
            self._tree = etree.fromstring(content if content.strip() else EMPTY, parser).getroottree()
        except etree.XMLSyntaxError as error:
            raise BadSidecarError(f"it isn't well-formed XML ({error.msg})") from error
        if self._tree.docinfo.doctype:  # type: ignore[union-attr]
            raise BadSidecarError("it has a DOCTYPE, which XMP doesn't allow")
        if (rdf := next(self._tree.iter(f"{RDF}RDF"), None)) is None:
            raise BadSidecarError("it is XML, but not XMP")
        self._rdf = rdf

    def __bytes__(self) -> bytes:
        return etree.tostring(self._tree, encoding="utf-8") + b"\n"

    @property
    def has_regions(self) -> bool:
        return self._regions() is not None or self._rdf.find(f"*/{MP}RegionInfo") is not None

    @property
    def orientation(self) -> int | None:
        texts = (_text(each, ORIENTATION) for each in self._rdf.iterfind(f"{RDF}Description"))
        return next((int(text) for text in texts if len(text) == 1 and text in "12345678"), None)

    @property
    def size(self) -> tuple[float, float] | None:
        """The width and height of the picture that the regions were drawn on, where it says."""
        dimensions = _struct(self._regions(), f"{MWG}AppliedToDimensions")
        width, height = (_number(dimensions, f"{DIM}{side}") or 0 for side in "wh")
        return (width, height) if width > 0 and height > 0 else None

    def faces(self) -> list[FaceRegion]:
        bag = self._bag()
        regions = [] if bag is None else [_fields(item) for item in bag.iterfind(f"{RDF}li")]
        faces = [
            FaceRegion(_text(region, f"{MWG}Name"), self._area(region), region)
            for region in regions
            if _text(region, f"{MWG}Type").lower() in ("face", "")
        ]
        known = {"", *(face.name for face in faces if not face.is_ours)}  # digiKam writes each face in both formats
        for region in map(_fields, self._rdf.iterfind(f"*/{MP}RegionInfo//{MP_INFO}Regions/{RDF}*/{RDF}li")):
            if (name := _text(region, f"{MP_REGION}PersonDisplayName")) not in known:
                faces.append(FaceRegion(name, _rectangle(_text(region, f"{MP_REGION}Rectangle")), region, True))
        return faces

    def take_regions_of(self, other: "Packet") -> None:
        for tag in (f"{MWG}Regions", f"{MP}RegionInfo"):
            if (regions := other._rdf.find(f"*/{tag}")) is not None:
                self._new_description().append(copy.deepcopy(regions))

    def drop_orientation(self) -> None:
        etree.strip_attributes(self._rdf, ORIENTATION)
        etree.strip_elements(self._rdf, ORIENTATION)

    def put_named_first(self) -> None:
        """digiKam stops reading at the first region without a name."""
        if (bag := self._bag()) is not None:
            places, items = [each.tail for each in bag], sorted(bag, key=lambda li: not _is_named(li))
            bag[:] = items
            for item, tail in zip(items, places, strict=True):
                item.tail = tail

    def add_face(self, name: str, area: Area, size: tuple[int, int]) -> None:
        """Add a region. `size` is recorded as the picture's, unless earlier regions have recorded one."""
        if (regions := self._regions()) is None:
            regions = _new_struct(self._new_description(), f"{MWG}Regions")
        if not len(regions) and regions.tag != f"{RDF}Description":
            regions.set(f"{RDF}parseType", "Resource")
        if self.size is None or not self._has_entries():
            for old in regions.findall(f"{MWG}AppliedToDimensions"):
                regions.remove(old)
            sides = {f"{DIM}w": str(size[0]), f"{DIM}h": str(size[1]), f"{DIM}unit": "pixel"}
            regions.insert(0, _child(regions, f"{MWG}AppliedToDimensions", sides))
        if (bag := self._bag()) is None:
            if (listed := regions.find(f"{MWG}RegionList")) is None:
                listed = _child(regions, f"{MWG}RegionList")
            bag = _child(listed, f"{RDF}Bag")
        region = _new_struct(bag, f"{RDF}li")
        name_region(region, name)
        _child(region, f"{MWG}Type").text = "Face"
        shares = {f"{AREA}{key}": f"{value:.6f}" for key, value in vars(area).items()}
        _child(region, f"{MWG}Area", {**shares, f"{AREA}unit": "normalized"})

    def _regions(self) -> Element | None:
        found = self._rdf.find(f"*/{MWG}Regions")
        return None if found is None else _fields(found)

    def _bag(self) -> Element | None:
        return None if (regions := self._regions()) is None else regions.find(f"{MWG}RegionList/{RDF}*")

    def _has_entries(self) -> bool:
        return (bag := self._bag()) is not None and bag.find(f"{RDF}li") is not None

    def _area(self, region: Element) -> Area | None:
        area = _struct(region, f"{MWG}Area")
        x, y, w, h = (_number(area, f"{AREA}{key}") for key in "xywh")
        if x is None or y is None or not w or not h or min(w, h) < 0:
            return None
        across, down = self.size or (1, 1) if _text(area, f"{AREA}unit").lower() == "pixel" else (1, 1)
        return _inside(Area(x / across, y / down, w / across, h / down))

    def _new_description(self) -> Element:
        """Add an rdf:Description. All those of a packet must be about the same thing."""
        about = next((each.get(f"{RDF}about", "") for each in self._rdf.iterfind(f"{RDF}Description")), "")
        return _child(self._rdf, f"{RDF}Description", {f"{RDF}about": about}, NAMESPACES)


def name_region(region: Element, name: str) -> None:
    """Name a region, and note there that enface did."""
    if (extensions := _struct(region, f"{MWG}Extensions")) is None:
        extensions = _new_struct(region, f"{MWG}Extensions")
    try:
        _set_text(region, f"{MWG}Name", name)
        _set_text(extensions, f"{OWN}Name", name)
    except ValueError as error:
        raise BadSidecarError(f"XML can't hold the name {name!r}") from error


def unname_region(region: Element) -> None:
    """Take enface's name off a region. The box stays, since another program may have drawn it."""
    for tag in (f"{MWG}Name", f"{OWN}Name"):
        etree.strip_attributes(region, tag)
        etree.strip_elements(region, tag, with_tail=False)
    for extensions in region.findall(f"{MWG}Extensions"):
        if not len(fields := _fields(extensions)) and all(str(key).startswith(RDF) for key in fields.attrib):
            region.remove(extensions)


def _is_named(item: Element) -> bool:
    return item.tag != f"{RDF}li" or bool(_text(_fields(item), f"{MWG}Name"))


def _rectangle(text: str) -> Area | None:
    """Microsoft gives the top left corner and the size."""
    try:
        left, top, width, height = map(float, text.split(",")) if text else (0, 0, 0, 0)
    except ValueError:
        raise BadSidecarError(f"a region's Rectangle is {text[:40]!r}, and should be four numbers") from None
    return _inside(Area(left + width / 2, top + height / 2, width, height)) if min(width, height) > 0 else None


def _inside(area: Area) -> Area:
    if not all(-1 <= share <= 2 for share in vars(area).values()):
        raise BadSidecarError(
            "a region at x={x:g}, y={y:g}, w={w:g}, h={h:g} lies outside the picture".format(**vars(area))
        )
    return area


# RDF has several ways to write one thing, and each is in use: a structure's fields may lie in an rdf:Description or
# directly in its element, and a simple field may be an attribute or an element.


def _fields(element: Element) -> Element:
    inner = element.find(f"{RDF}Description")
    return element if inner is None else inner


def _struct(parent: Element | None, tag: str) -> Element | None:
    return None if parent is None or (found := parent.find(tag)) is None else _fields(found)


def _text(parent: Element | None, tag: str) -> str:
    if parent is None:
        return ""
    found = parent.find(tag)
    if found is not None and (first := found.find(f"{RDF}Alt/{RDF}li")) is not None:  # one text for each language
        found = first
    return (parent.get(tag, "") if found is None else found.text or "").strip()


def _set_text(parent: Element, tag: str, text: str) -> None:
    if tag in parent.attrib:
        parent.set(tag, text)
    else:
        held = parent.find(tag)
        (_child(parent, tag) if held is None else held).text = text


def _number(parent: Element | None, tag: str) -> float | None:
    if not (text := _text(parent, tag)):
        return None
    try:
        if math.isfinite(number := float(text)):
            return number
    except ValueError:
        pass
    raise BadSidecarError(f"a region's {etree.QName(tag).localname} is {text[:40]!r}, and should be a number like 0.25")


def _new_struct(parent: Element, tag: str) -> Element:
    return _child(parent, tag, {f"{RDF}parseType": "Resource"})


def _child(
    parent: Element, tag: str, attributes: dict[str, str] | None = None, namespaces: dict[str, str] | None = None
) -> Element:
    """Append an element on a line of its own. It declares its namespaces, where its ancestors don't."""
    used = " ".join([tag, *(attributes or {})])
    namespaces = namespaces or {prefix: uri for prefix, uri in NAMESPACES.items() if uri in used}
    indent = "\n" + " " * len(list(parent.iterancestors()))
    if len(parent):
        parent[-1].tail = f"{indent} "
    else:
        parent.text = f"{indent} "
    child = etree.SubElement(parent, tag, attributes, namespaces)
    child.tail = indent
    return child
