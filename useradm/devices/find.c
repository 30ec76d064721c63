#include "useradm/devices/find.h"

#include <glob.h>

#include "lib/base/path.h"
#include "lib/base/text.h"
#include "lib/os/walk.h"

#define GPU_NODES "/dev/{dri/renderD*,nvidia*,dxg,kfd}"

int device_find(struct context *cx, const char *path, struct device *out)
{
	SCOPED_PLACE place = NO_PLACE;

	TRY(walk(cx, (struct words){0}, path, &place));
	/* The node itself may well be everyone's to write. */
	if (place.planted || (place.writable && !same(place.writable, place.path)))
		return fail(cx, ENODEV, "a project could change where it leads");
	if (place.fd < 0)
		return fail(cx, ENOENT, "there is no such device; plug it in, or load its driver");
	if (S_ISDIR(place.status.st_mode))
		return fail(cx, ENODEV, "it is a directory; name a device in it%s",
			    same(place.path, "/dev/dri") ? ", or " GPU_PRESET : "");
	if (!S_ISCHR(place.status.st_mode) && !S_ISBLK(place.status.st_mode))
		return fail(cx, ENODEV, "it is not a device");
	if (!path_within(place.path, "/dev") || !is_printable(place.path))
		return fail(cx, ENODEV, "it leads out of /dev");
	*out = (struct device){.path = place.path, .node = place.status};
	return device_classify(cx, &place.status, &out->class);
}

int devices_add(struct context *cx, struct devices *devices, struct device device)
{
	NEED(devices->items = grow(cx, devices->items, devices->count, sizeof(device)));
	devices->items[devices->count++] = device;
	return 0;
}

static int add_if_gpu(struct context *cx, const char *path, struct devices *out)
{
	struct device device;

	NEED(path);

	int result = device_find(cx, path, &device);

	if (result == -ENOENT || result == -ENODEV)
		return 0;
	TRY(result);
	/* Containers mask a node with /dev/null, which gives nothing away. */
	if (!same(device.class, CLASS_GPU) && !same(device.class, CLASS_EMPTY))
		return 0;
	return devices_add(cx, out, device);
}

int devices_find_gpus(struct context *cx, struct devices *out)
{
	glob_t found = {0};
	int result =
		glob(GPU_NODES, GLOB_BRACE, NULL, &found) == GLOB_NOSPACE ? fail_memory(cx) : 0;

	for (size_t i = 0; result == 0 && i < found.gl_pathc; i++)
		result = add_if_gpu(cx, format(cx, "%s", found.gl_pathv[i]), out);
	globfree(&found);
	return result;
}
