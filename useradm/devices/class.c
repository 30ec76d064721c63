#include "useradm/devices/class.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/sysmacros.h>

#include "lib/os/file.h"
#include "lib/os/member.h"

#define CLASS_SERIAL "serial"
#define CLASS_CONSOLE "console"
#define CLASS_DISK "disk"
#define UNKNOWN "unknown "

enum { MISC_MAJOR = 10, ANY = INT_MAX };

/* One with neither a hole nor a doubt is reviewed. */
static const struct class
{
	const char *name;
	const char *text;
	const char *hole;
	const char *effect;
} classes[] = {
	{CLASS_EMPTY, "a source of zeros or random bytes", NULL, NULL},
	{"kvm", "KVM", NULL, NULL},
	{"fuse", "FUSE", NULL, NULL},
	{"tun", "the tun device", NULL, NULL},
	{CLASS_SERIAL, "a serial port", NULL, NULL},
	{CLASS_GPU, "a GPU", NULL, NULL},
	{"camera", "a camera or a video codec", NULL, "may show the room"},
	{"sound", "a sound device", NULL, "may record the room"},
	{CLASS_DISK, "a disk, or controls disks", HOLE_DISK,
	 "gives the files on them, whatever their modes"},
	{"memory", "the machine's memory or its kernel log", HOLE_MEMORY,
	 "holds everyone's secrets"},
	{"input", "an input device", HOLE_INPUT, "reads or fakes what people type"},
	{CLASS_CONSOLE, "a console or a login terminal", HOLE_TERMINAL,
	 "shows what others type, passwords too"},
	{CLASS_PTY, "a pseudo-terminal", HOLE_TERMINAL, "shows what others type, passwords too"},
	{"screen", "a screen", HOLE_TERMINAL, "shows what others see"},
	{"vsock", "vsock or a like channel between virtual machines and their host", HOLE_VSOCK,
	 "goes around the network rules"},
	{"tap", "a network interface", HOLE_HARDWARE, "goes around the network rules"},
	{"usb", "a raw USB device", HOLE_HARDWARE, "may be a disk or a keyboard"},
	{"control", "a control of the hardware or the kernel", HOLE_HARDWARE,
	 "can take over or stop the machine"},
};

/* Character devices with fixed numbers, from the kernel's Documentation/admin-guide/devices.txt and
 * include/linux/miscdevice.h. The first row that fits counts. */
static const struct {
	unsigned first_major, last_major, first_minor, last_minor;
	const char *class;
} by_number[] = {
	{1, 1, 3, 3, CLASS_EMPTY},	   /* null */
	{1, 1, 5, 5, CLASS_EMPTY},	   /* zero */
	{1, 1, 7, 9, CLASS_EMPTY},	   /* full, random, urandom */
	{1, 1, 0, ANY, "memory"},	   /* mem, port, kmsg */
	{2, 3, 0, ANY, CLASS_CONSOLE},	   /* the old kind of pseudo-terminal */
	{4, 4, 0, 63, CLASS_CONSOLE},	   /* tty1 and its like */
	{4, 4, 64, ANY, CLASS_SERIAL},	   /* ttyS */
	{5, 5, 2, 2, CLASS_PTY},	   /* ptmx */
	{5, 5, 0, ANY, CLASS_CONSOLE},	   /* tty, console */
	{7, 7, 0, ANY, CLASS_CONSOLE},	   /* vcs */
	{9, 9, 0, ANY, CLASS_DISK},	   /* tapes */
	{10, 10, 1, 1, "input"},	   /* psaux */
	{10, 10, 130, 130, "control"},	   /* watchdog */
	{10, 10, 137, 137, "input"},	   /* vhci, which makes Bluetooth keyboards */
	{10, 10, 144, 144, "control"},	   /* nvram */
	{10, 10, 175, 175, "control"},	   /* agpgart */
	{10, 10, 184, 184, "control"},	   /* microcode */
	{10, 10, 196, 196, "control"},	   /* vfio */
	{10, 10, 200, 200, "tun"},	   /* net/tun */
	{10, 10, 203, 203, "control"},	   /* cuse */
	{10, 10, 220, 222, CLASS_DISK},	   /* LSI's disk controllers */
	{10, 10, 223, 223, "input"},	   /* uinput */
	{10, 10, 224, 224, "control"},	   /* tpm */
	{10, 10, 227, 227, "memory"},	   /* mcelog */
	{10, 10, 229, 229, "fuse"},	   /* fuse */
	{10, 10, 231, 231, "memory"},	   /* snapshot */
	{10, 10, 232, 232, "kvm"},	   /* kvm */
	{10, 10, 234, 234, CLASS_DISK},	   /* btrfs-control */
	{10, 10, 236, 237, CLASS_DISK},	   /* mapper/control, loop-control */
	{10, 10, 239, 240, "input"},	   /* uhid, userio */
	{10, 10, 241, 241, "vsock"},	   /* vhost-vsock */
	{10, 10, 242, 242, "control"},	   /* rfkill */
	{13, 13, 0, ANY, "input"},	   /* input/event and mice */
	{14, 14, 0, ANY, "sound"},	   /* OSS */
	{21, 21, 0, ANY, CLASS_DISK},	   /* generic SCSI */
	{29, 29, 0, ANY, "screen"},	   /* fb */
	{81, 81, 0, ANY, "camera"},	   /* video */
	{86, 86, 0, ANY, CLASS_DISK},	   /* media changers */
	{89, 89, 0, ANY, "control"},	   /* i2c */
	{90, 90, 0, ANY, CLASS_DISK},	   /* flash memory */
	{116, 116, 0, ANY, "sound"},	   /* ALSA */
	{128, 143, 0, ANY, CLASS_PTY},	   /* pts */
	{152, 152, 0, ANY, CLASS_DISK},	   /* ATA over Ethernet */
	{153, 153, 0, ANY, "control"},	   /* spidev */
	{162, 162, 0, ANY, CLASS_DISK},	   /* raw */
	{166, 166, 0, ANY, CLASS_SERIAL},  /* ttyACM */
	{180, 180, 96, 111, "input"},	   /* hiddev */
	{180, 180, 0, ANY, "usb"},	   /* with dynamic minors, any may be hiddev */
	{188, 188, 0, ANY, CLASS_SERIAL},  /* ttyUSB */
	{189, 189, 0, ANY, "usb"},	   /* bus/usb */
	{195, 195, 0, ANY, CLASS_GPU},	   /* NVIDIA */
	{202, 203, 0, ANY, "control"},	   /* the processors' registers */
	{204, 204, 0, ANY, CLASS_SERIAL},  /* ttyAMA and others on a board */
	{226, 226, 128, 191, CLASS_GPU},   /* DRM's render nodes */
	{226, 226, 0, ANY, "screen"},	   /* its card and control nodes */
	{227, 229, 0, ANY, CLASS_CONSOLE}, /* IBM's 3270, hvc */
	{231, 231, 0, ANY, "tap"},	   /* InfiniBand */
};

/* Those whose numbers the kernel hands out, by the names in /proc/devices and /proc/misc. */
static const struct {
	const char *drivers;
	const char *class;
} by_driver[] = {
	{"dxg kfd nvidia-uvm", CLASS_GPU},
	{"bsg nvme nvme-generic nvme-fabrics dax dimmctl ndctl ublk-char ublk-control rpmb zfs "
	 "pktcdvd vhost-scsi ubi_ctrl ubi0 ubi1 ubi2 ubi3",
	 CLASS_DISK},
	{"aac lpfcmgmt megadev0 megadev_legacy megaraid_sas_ioctl twa twe twl", CLASS_DISK},
	{"userfaultfd crash", "memory"},
	{"hidraw hidg", "input"},
	{"vsock vmci vboxguest vboxuser virtio-portsdev vmbus/hv_kvp vmbus/hv_vss vmbus/hv_fcopy "
	 "xen/evtchn xen/gntalloc xen/gntdev xen/xenbus xen/xenbus_backend",
	 "vsock"},
	{"macvtap ipvtap rdma_cm vhost-vdpa", "tap"},
	{"usbmon", "usb"},
	{"watchdog vfio uio tpm mei ipmidev hpilo vga_arbiter acrn_hsm xen/privcmd xen/hypercall",
	 "control"},
};

/* Looks a number up in lines of "NUMBER NAME". Gives NULL if it is not there. */
static int find_driver(struct context *cx, const char *file, unsigned number, const char **out)
{
	struct content table;

	*out = NULL;
	TRY(file_read_at(cx, AT_FDCWD, file, MIB, &table));
	/* The block devices follow an empty line. */
	for (char *line; (line = strsep(&table.bytes, "\n")) && *line;) {
		char *end = NULL;

		if (strtoul(line, &end, 10) == number && end != line && *end == ' ')
			*out = end + 1;
	}
	return 0;
}

/* Returns 1 if the kernel has its console there. */
static int is_console(struct context *cx, dev_t device)
{
	const char *ending = format(cx, " %u:%u\n", major(device), minor(device));
	struct content consoles;

	NEED(ending);
	TRY(file_read_at(cx, AT_FDCWD, "/proc/consoles", MIB, &consoles));
	return strstr(consoles.bytes, ending) != NULL;
}

/* Returns 1 if it is the terminal of a process that is no project's: getty, or the shell of someone
 * who has logged in there. */
static int has_login(struct context *cx, dev_t device)
{
	enum { TERMINAL_FIELD = 5 }; /* counted from the end of the command's name */
	struct words processes = {0};

	TRY(directory_list(cx, AT_FDCWD, "/proc", &processes));
	for (size_t i = 0; i < processes.count; i++) {
		SCOPED_CONTEXT scratch = {0};
		const char *path = format(&scratch, "/proc/%s", processes.items[i]);
		struct words fields = {0};
		struct content line;
		struct stat owner;

		if (!path)
			return fail_memory(cx);
		if (!is_spelled(processes.items[i], DIGITS, DIGITS))
			continue;

		SCOPED_FD process = open(path, DIRECTORY_FLAGS);

		if (process < 0 || fstat(process, &owner) < 0 || id_is_projects(owner.st_uid) ||
		    file_read_at(&scratch, process, "stat", MIB, &line) < 0 ||
		    !strrchr(line.bytes, ')'))
			continue;
		if (words_split(&scratch, strrchr(line.bytes, ')'), " ", &fields) < 0)
			return fail_memory(cx);
		if (fields.count > TERMINAL_FIELD &&
		    strtoul(fields.items[TERMINAL_FIELD], NULL, 10) == device)
			return 1;
	}
	return 0;
}

static int classify_by_driver(struct context *cx, dev_t device, const char **out)
{
	const char *driver = NULL;

	if (major(device) == MISC_MAJOR)
		TRY(find_driver(cx, "/proc/misc", minor(device), &driver));
	else
		TRY(find_driver(cx, "/proc/devices", major(device), &driver));
	for (size_t i = 0; driver && i < COUNT(by_driver); i++) {
		if (is_listed(by_driver[i].drivers, driver)) {
			*out = by_driver[i].class;
			return 0;
		}
	}
	NEED(*out = driver ? format(cx, UNKNOWN "driver %s", driver)
			   : format(cx, UNKNOWN "numbers %u:%u", major(device), minor(device)));
	return 0;
}

int device_classify(struct context *cx, const struct stat *node, const char **out)
{
	dev_t device = node->st_rdev;

	*out = S_ISBLK(node->st_mode) ? CLASS_DISK : NULL;
	for (size_t i = 0; !*out && i < COUNT(by_number); i++)
		if (major(device) >= by_number[i].first_major &&
		    major(device) <= by_number[i].last_major &&
		    minor(device) >= by_number[i].first_minor &&
		    minor(device) <= by_number[i].last_minor)
			*out = by_number[i].class;
	if (!*out)
		TRY(classify_by_driver(cx, device, out));
	if (!same(*out, CLASS_SERIAL) && !starts_with(*out, UNKNOWN))
		return 0;

	int is_terminal = is_console(cx, device);

	if (is_terminal == 0)
		is_terminal = has_login(cx, device);
	TRY(is_terminal);
	if (is_terminal)
		*out = CLASS_CONSOLE;
	return 0;
}

static const struct class *find_class(const char *name)
{
	for (size_t i = 0; i < COUNT(classes); i++)
		if (same(classes[i].name, name))
			return &classes[i];
	return NULL;
}

const char *device_class_text(struct context *cx, const char *class)
{
	const struct class *known = find_class(class);

	if (known)
		return known->text;
	return format(cx, "a device that useradm does not know (%s)",
		      class + (starts_with(class, UNKNOWN) ? strlen(UNKNOWN) : 0));
}

int device_class_rate(struct context *cx, const char *class, struct risks *out)
{
	const struct class *known = find_class(class);
	const char *text = device_class_text(cx, class);

	NEED(text);
	if (known && !known->effect)
		return 0;

	const char *reason = known ? format(cx, "it is %s, which %s", text, known->effect)
				   : format(cx, "it is %s", text);

	NEED(reason);
	if (known && known->hole)
		return risks_add(cx, out, known->hole, reason);
	out->doubt = reason;
	return 0;
}
