"""Saves the events of a CSV file from Prophesee's decoder (x,y,p,t) as other programs do: numpy, hdf5 or bags."""

import sys

import numpy as np

x, y, p, t = np.loadtxt(sys.argv[1], dtype=np.int64, delimiter=",", comments="%", unpack=True)
prophesee = np.zeros(len(t), np.dtype([("x", "u2"), ("y", "u2"), ("p", "i2"), ("t", "i8")], align=True))
prophesee["x"], prophesee["y"], prophesee["p"], prophesee["t"] = x, y, p, t
mvsec = np.column_stack([x, y, t / 1e6, 2 * p - 1])


def numpy():
    np.save("out/prophesee.npy", prophesee)
    np.save("out/big-endian.npy", prophesee.astype(prophesee.dtype.newbyteorder()))
    faery = np.dtype([("t", "u8"), ("x", "u2"), ("y", "u2"), (("p", "on"), "?")])
    np.save("out/faery.npy", np.array(list(zip(t, x, y, p)), faery))
    np.save("out/seconds.npy", mvsec)
    np.save("out/wide.npy", np.array([t, x, y, p], "i4"))
    np.save("out/transposed.npy", np.array([t, x, y, p]).T)
    with open("out/series.npy", "wb") as file:
        for part in np.array_split(prophesee, 7):
            np.lib.format.write_array(file, part, version=(3, 0))
    np.savez("out/lists.npz", x=x.astype("u2"), y=y.astype("f4"), t=(t * 1000).astype("m8[ns]"), p=p > 0)
    np.savez_compressed("out/table.npz", np.array([x, y, p, t]).T, width=1280, height=720)


def hdf5():
    import h5py
    import hdf5plugin

    with h5py.File("out/dsec's events.h5", "w") as file:
        for name, values in {"x": x, "y": y, "p": p, "t": t - t[0]}.items():
            file.create_dataset("events/" + name, data=values.astype("u4"), **hdf5plugin.Blosc())
        file["t_offset"] = t[0]
        file["ms_to_idx"] = np.arange(9)
    with h5py.File("out/mvsec.hdf5", "w") as file:
        file["davis/left/events"] = mvsec
        file["davis/left/image_raw_ts"] = np.arange(9.0)
    with h5py.File("out/prophesee.hdf5", "w") as file:
        file.attrs["geometry"] = "1280x720"
        file.create_dataset("CD/events", data=prophesee, compression="gzip")


def bags():
    from rosbags import rosbag1, rosbag2
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    def messages(store, kind):
        """Yields each message with its time. EVT3 needs only a time, a row and a column for each event."""
        start = "std_msgs/Header header\nuint32 height\nuint32 width\n"
        for name, text in {
            "dvs_msgs/msg/Event": "uint16 x\nuint16 y\nbuiltin_interfaces/Time ts\nbool polarity",
            "dvs_msgs/msg/EventArray": start + "Event[] events",
            "event_camera_msgs/msg/EventPacket":
                start + "uint64 seq\nuint64 time_base\nstring encoding\nbool is_bigendian\nuint8[] events",
        }.items():
            store.register(get_types_from_msg(text, name))
        time = store.types["builtin_interfaces/msg/Time"]
        numbered = [0] if len(store.fielddefs["std_msgs/msg/Header"][1]) == 3 else []
        header = store.types["std_msgs/msg/Header"](*numbered, time(0, 0), "camera")
        for part in np.array_split(np.arange(len(t)), 50):
            if kind.endswith("Packet"):
                words = [0x8000 | t[part] >> 12, 0x6000 | t[part] & 0xFFF, y[part], 0x2000 | p[part] << 11 | x[part]]
                rest = [0, 0, "evt3", False, np.column_stack(words).astype("<u2").ravel().view("u1")]
            else:
                event = store.types["dvs_msgs/msg/Event"]
                rest = [[event(x[i], y[i], time(t[i] // 10**6, t[i] % 10**6 * 1000), bool(p[i])) for i in part]]
            yield int(t[part[0]]) * 1000, store.types[kind](header, 720, 1280, *rest)

    def write(writer, store, serialize, kind):
        contents = list(messages(store, kind))
        with writer:
            connection = writer.add_connection("/camera/events", kind, typestore=store)
            for stamp, message in contents:
                writer.write(connection, stamp, serialize(message, kind))

    store = get_typestore(Stores.ROS1_NOETIC)
    write(rosbag1.Writer("out/dvs.bag"), store, store.serialize_ros1, "dvs_msgs/msg/EventArray")
    store = get_typestore(Stores.ROS2_JAZZY)
    for name, plugin in {"mcap": rosbag2.StoragePlugin.MCAP, "sqlite": rosbag2.StoragePlugin.SQLITE3}.items():
        writer = rosbag2.Writer("out/" + name, version=8, storage_plugin=plugin)
        write(writer, store, store.serialize_cdr, "event_camera_msgs/msg/EventPacket")


{"numpy": numpy, "hdf5": hdf5, "bags": bags}[sys.argv[2]]()
