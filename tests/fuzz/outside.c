/* The linker sends the product's calls here; fuzz.mk wraps every function that is named below. */
#include "tests/fuzz/fuzz.h"
#include "useradm/cli/input.h"

enum { MAX_FILES = 16 };

int __wrap_file_open_trusted(struct context *job_cx, const char *path, mode_t forbidden,
			     struct stat *status);
int __wrap_file_replace(struct context *job_cx, const char *path, struct content content,
			struct access access);
int __wrap_file_remove(struct context *job_cx, int dir, const char *path);
int __wrap_input_read(struct context *job_cx, const char *typed, size_t limit, struct input *out);
int __wrap_job_become(struct context *job_cx, const struct job *job);
int __wrap_job_capture(struct context *job_cx, struct job job, struct content *out);
int __wrap_job_run(struct context *job_cx, const struct job *job);
int __wrap_job_start(struct context *job_cx, const struct job *job, const pid_t *out);
int __wrap_localhost_check(struct context *job_cx);
int __wrap_log_write(struct context *job_cx, const struct record *record);
int __wrap_refused_name_pass_on(struct context *job_cx, uid_t uid, const char *destination);
int __wrap_spawn_checked(struct context *job_cx, const char *const argv[]);
bool __wrap_uid_is_marked(uid_t uid);

static struct file {
	const char *path;
	struct content content;
} files[MAX_FILES];

int (*outside_program)(const struct job *job, struct content *output);
void (*outside_log)(const struct record *record);

void outside_reset(void)
{
	memset(files, 0, sizeof(files));
	outside_program = NULL;
	outside_log = NULL;
}

static struct file *file_at(const char *path)
{
	size_t i = 0;

	while (files[i].path && !same(files[i].path, path))
		EXPECT(++i < MAX_FILES, "%s", path);
	/* The caller's may be on its stack. */
	if (!files[i].path)
		files[i].path = copy_bytes(cx, path, strlen(path));
	return &files[i];
}

void outside_put(const char *path, struct content content)
{
	file_at(path)->content = content;
}

const char *outside_get(const char *path)
{
	return file_at(path)->content.bytes;
}

int __wrap_file_open_trusted(struct context *job_cx, const char *path, mode_t forbidden,
			     struct stat *status)
{
	(void)forbidden;
	*status = (struct stat){.st_mode = S_IFREG | 0600};
	return outside_get(path) ? input_of(job_cx, file_at(path)->content)
				 : fail(job_cx, ENOENT, "there is no %s", path);
}

int __wrap_file_replace(struct context *job_cx, const char *path, struct content content,
			struct access access)
{
	(void)job_cx;
	(void)access;
	outside_put(path, content);
	return 0;
}

int __wrap_file_remove(struct context *job_cx, int dir, const char *path)
{
	(void)job_cx;
	(void)dir;
	outside_put(path, (struct content){0});
	return 0;
}

int __wrap_input_read(struct context *job_cx, const char *typed, size_t limit, struct input *out)
{
	(void)job_cx;
	(void)limit;
	*out = (struct input){.name = typed, .content = file_at(typed)->content};
	return 0;
}

int __wrap_job_capture(struct context *job_cx, struct job job, struct content *out)
{
	(void)job_cx;
	EXPECT(outside_program, "it would run %s", shown(job.argv));
	return outside_program(&job, out);
}

int __wrap_localhost_check(struct context *job_cx)
{
	(void)job_cx;
	return 0;
}

int __wrap_job_run(struct context *job_cx, const struct job *job)
{
	struct content output;

	return __wrap_job_capture(job_cx, *job, &output);
}

int __wrap_job_become(struct context *job_cx, const struct job *job)
{
	return __wrap_job_run(job_cx, job);
}

int __wrap_job_start(struct context *job_cx, const struct job *job, const pid_t *out)
{
	(void)out;
	return __wrap_job_run(job_cx, job);
}

int __wrap_log_write(struct context *job_cx, const struct record *record)
{
	(void)job_cx;
	EXPECT(outside_log, "it would log a %s record", record->event);
	outside_log(record);
	return 0;
}

int __wrap_refused_name_pass_on(struct context *job_cx, uid_t uid, const char *destination)
{
	(void)job_cx;
	EXPECT(uid && is_spelled(destination, ALNUM "_-", ALNUM "._-:"), "%s", destination);
	return 0;
}

int __wrap_spawn_checked(struct context *job_cx, const char *const argv[])
{
	return fail(job_cx, ENOENT, "there is no %s", argv[0]);
}

bool __wrap_uid_is_marked(uid_t uid)
{
	return uid >= 70000 && uid <= 99999;
}
