"""A session bus and notification server in one, after the D-Bus and Desktop Notifications
specifications. It prints the caller's uid, and the summary and body, of one notification."""

import json
import socket
import struct
import sys

METHOD_RETURN, REPLY_SERIAL, SIGNATURE, NO_REPLY = 2, 5, 8, 1


def pad(data, size):
    return data + bytes(-len(data) % size)


def strings(*texts):
    data = b""
    for text in texts:
        data = pad(data, 4) + struct.pack("<I", len(text)) + text + b"\0"
    return data


def reply(client, serial, signature, body):
    fields = struct.pack("<B3sI", REPLY_SERIAL, b"\1u\0", serial)
    fields += struct.pack("<B3sB", SIGNATURE, b"\1g\0", len(signature)) + signature + b"\0"
    head = struct.pack("<cBBBIII", b"l", METHOD_RETURN, 0, 1, len(body), serial, len(fields))
    client.sendall(pad(head + fields, 8) + body)


def notification(body):
    """Its signature begins susss. The number reads as an empty string without a NUL."""
    texts, at = [], 0
    for kind in "susss":
        (length,) = struct.unpack_from("<I", body, at)
        texts.append(body[at + 4 : at + 4 + length].decode())
        at += 4 if kind == "u" else 4 + length + 1
        at += -at % 4
    return texts[3:]


def serve(client):
    stream = client.makefile("rb")
    while (line := stream.readline().strip(b"\0\r\n")) != b"BEGIN":
        if line == b"AUTH EXTERNAL":
            client.sendall(b"DATA\r\n")
        elif line.startswith((b"AUTH EXTERNAL", b"DATA")):
            client.sendall(b"OK " + b"0" * 32 + b"\r\n")
        else:
            client.sendall(b"REJECTED EXTERNAL\r\n" if line.startswith(b"AUTH") else b"ERROR\r\n")
    while head := stream.read(16):
        _, _, flags, _, size, serial, fields_size = struct.unpack("<cBBBIII", head)
        fields, body = stream.read(fields_size + -fields_size % 8), stream.read(size)
        if b"Notify\0" in fields:
            _, uid, _ = struct.unpack(
                "3i", client.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
            )
            print(json.dumps([uid, *notification(body)]), flush=True)
            reply(client, serial, b"u", struct.pack("<I", 1))
        elif b"GetServerInformation\0" in fields:
            reply(client, serial, b"ssss", strings(b"test", b"test", b"1", b"1.2"))
        elif b"Hello\0" in fields or b"GetNameOwner\0" in fields:
            reply(client, serial, b"s", strings(b":1.1"))
        elif b"StartServiceByName\0" in fields:
            reply(client, serial, b"u", struct.pack("<I", 2))
        elif not flags & NO_REPLY:
            reply(client, serial, b"", b"")


with socket.socket(socket.AF_UNIX) as listener:
    listener.bind(sys.argv[1])
    listener.listen()
    print("ready", flush=True)
    serve(listener.accept()[0])
