"""The memory that shards are read into."""

import gc
import weakref

import numpy as np

from pyflame_vision._files.rooms import room_for

SIZE = 1_000_000


def address_of(room):
    return np.frombuffer(room, np.uint8).ctypes.data


def test_a_room_is_used_again_only_when_nothing_refers_to_it():
    in_use, room = room_for(4 * SIZE), room_for(SIZE)
    block, address, part = weakref.ref(room.obj.base.obj), address_of(room), room.obj[5:9]
    del room
    assert address_of(other := room_for(SIZE)) != address
    del part
    assert block() is not None
    assert address_of(again := room_for(SIZE - 10)) == address
    assert (len(in_use), len(other), len(again)) == (4 * SIZE, SIZE, SIZE - 10)


def test_nothing_is_kept_once_no_room_is_in_use():
    gc.collect()
    rooms = [room_for(100 * SIZE) for _ in range(3)]  # More than other tests' shards still hold.
    blocks = [weakref.ref(room.obj.base.obj) for room in rooms]
    rooms.clear()
    assert [block() for block in blocks] == [None] * 3
