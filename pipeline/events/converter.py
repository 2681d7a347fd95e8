"""Writes the events of an HDF5 file or a ROS bag to standard output, in a form that jetlag reads.

    jetlag events --converter | python3 - FILE [NAME] | jetlag events -

NAME picks a group, dataset or topic where there are several. HDF5 needs h5py, and for some compressions
hdf5plugin. Bags need rosbags, and no ROS.
"""

import importlib
import pathlib
import signal
import sys

ROWS = 1 << 18
OUT = sys.stdout.buffer
COLUMNS = {
    "t": ("t", "ts", "time", "times", "timestamp", "timestamps"),
    "x": ("x", "xs"),
    "y": ("y", "ys"),
    "p": ("p", "ps", "pol", "polarity", "polarities", "on"),
}
# Bags from ROS 2 Humble and before do not hold their messages' definitions.
PACKET = """std_msgs/Header header
uint32 height
uint32 width
uint64 seq
uint64 time_base
string encoding
bool is_bigendian
uint8[] events"""
EVENT = "uint16 x\nuint16 y\nbuiltin_interfaces/Time ts\nbool polarity"
EVENT_ARRAY = "std_msgs/Header header\nuint32 height\nuint32 width\nEvent[] events"
DEFINITIONS = {
    "event_camera_msgs/msg/EventPacket": PACKET,
    "event_array_msgs/msg/EventArray": PACKET,
    "dvs_msgs/msg/Event": EVENT,
    "dvs_msgs/msg/EventArray": EVENT_ARRAY,
}


def need(module):
    try:
        return importlib.import_module(module)
    except ImportError:
        sys.exit(f"converter: a package is missing; run: python3 -m pip install {module.split('.')[0]}")


def choose(found, name):
    """Returns the only one of the names found, or the one that the user gave."""
    if not found:
        sys.exit("converter: the file holds no events in a known layout; export them as CSV with the columns t,x,y,p")
    matching = [item for item in found if name is None or item.strip("/") == name.strip("/")]
    if len(matching) != 1:
        sys.exit("converter: after the file's name, give one of: " + " ".join(repr(item) for item in found))
    return matching[0]


def write_array(array):
    """Does what numpy.save does, which can fail on a pipe."""
    npy = need("numpy.lib.format")
    npy.write_array_header_1_0(OUT, {"descr": array.dtype.descr if array.dtype.names else array.dtype.str,
                                     "fortran_order": False, "shape": array.shape})
    OUT.write(array.tobytes())


def write_events(t, x, y, p, size):
    names = ["t", f"x@{size[0]}", f"y@{size[1]}", "p"] if size and all(size) else ["t", "x", "y", "p"]
    write_array(need("numpy").rec.fromarrays([t, x, y, p], names=names))


def find_columns(names):
    """Returns the names of the t, x, y and p columns, or None."""
    found = [next((name for name in names if name.lower() in known), None) for known in COLUMNS.values()]
    return found if all(found) else None


def holds_events(node):
    if not hasattr(node, "dtype"):
        return bool(find_columns(list(node)))
    return bool(find_columns(node.dtype.names or ())) or node.ndim == 2 and node.shape[1] == 4


def hdf5_size(file):
    geometry = file.attrs.get("geometry", "")
    sides = (geometry.decode() if isinstance(geometry, bytes) else str(geometry)).split("x")
    return sides if len(sides) == 2 and all(side.isdigit() for side in sides) else None


def convert_hdf5(path, name):
    h5py = need("h5py")
    try:
        importlib.import_module("hdf5plugin")
    except ImportError:
        pass  # Most files do not need it, and the advice below names it.
    with h5py.File(path, "r") as file:
        paths = ["/"]
        file.visit(paths.append)
        node = file[choose([item for item in paths if holds_events(file[item])], name)]
        is_group = isinstance(node, h5py.Group)
        columns = find_columns(list(node) if is_group else node.dtype.names or ())
        offset = int(file["t_offset"][()]) if "t_offset" in file else 0
        try:
            for start in range(0, len(node[columns[0]] if is_group else node), ROWS):
                rows = slice(start, start + ROWS)
                table = {column: node[column][rows] for column in columns} if is_group else node[rows]
                if not columns:
                    write_array(table)
                    continue
                t, x, y, p = (table[column] for column in columns)
                if t.dtype.kind in "iu":
                    t = t.astype("int64") + offset
                write_events(t, x, y, p, hdf5_size(file))
        except OSError as error:
            sys.exit(f"converter: {error}\nIf a filter is missing, install hdf5plugin. "
                     "For a file from Prophesee, set HDF5_PLUGIN_PATH to its ECF plugin, or use the RAW file.")


def convert_bag(path, name):
    typesys = need("rosbags.typesys")
    store = typesys.get_typestore(typesys.Stores.ROS2_HUMBLE)
    for kind, definition in DEFINITIONS.items():
        store.register(typesys.get_types_from_msg(definition, kind))
    with need("rosbags.highlevel").AnyReader([path], default_typestore=store) as bag:
        found = [c for c in bag.connections if c.msgtype.endswith(("/EventPacket", "/EventArray"))]
        topic = choose(sorted({c.topic for c in found}), name)
        for index, (connection, _, data) in enumerate(bag.messages([c for c in found if c.topic == topic])):
            message = bag.deserialize(data, connection.msgtype)
            if hasattr(message, "encoding"):
                write_packet(message, index == 0)
            elif message.events:
                rows = [((e.ts.sec * 10**9 + e.ts.nanosec + 500) // 1000, e.x, e.y, e.polarity) for e in message.events]
                write_events(*zip(*rows), (message.width, message.height))


def write_packet(message, is_first):
    if message.encoding != "evt3" or message.is_bigendian:
        sys.exit(f"converter: the encoding is {message.encoding!r}, and only little-endian evt3 is converted; "
                 "decode it with event_camera_py, and save the events with numpy.save")
    if is_first:
        OUT.write(f"% format EVT3;height={message.height};width={message.width}\n% end\n".encode())
    OUT.write(message.events.tobytes())


def main():
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # A run may end before the file does.
    path = pathlib.Path(sys.argv[1])
    name = sys.argv[2] if len(sys.argv) == 3 else None
    if not path.exists():
        sys.exit(f"converter: there is no file {str(path)!r}")
    if path.is_file():
        with path.open("rb") as file:
            if file.read(4) == b"\x89HDF":
                convert_hdf5(path, name)
                return
    convert_bag(path, name)


main()
