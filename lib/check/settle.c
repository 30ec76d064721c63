#include "lib/check/settle.h"

#include "lib/base/locations.h"
#include "lib/check/evaluate.h"
#include "lib/os/file.h"
#include "lib/policy/decide_net.h"
#include "lib/store/state.h"
#include "lib/syntax/git_url.h"

int request_destination(struct context *cx, const struct approval *request, struct destination *out)
{
	if (request->argv.count != 2)
		return fail(cx, EBADMSG, "the request %s is damaged", request->id);
	return destination_parse(cx, request->argv.items[1], out);
}

/* The guard has accepted the line, and none of its options takes these words as a value. */
bool request_is_update(const struct approval *request)
{
	return request_is(request, KIND_RUN) &&
	       (starts_with(request->value, "/usr/bin/apt ") ||
		starts_with(request->value, "/usr/bin/apt-get ")) &&
	       words_have(request->argv, "update") && !words_have(request->argv, "install");
}

static int has_repository(struct context *cx, const struct project *project, const char *url)
{
	int found = 0;

	for (size_t i = 0; found == 0 && i < project->grant_count; i++) {
		const struct grant *grant = &project->grants[i];

		if (grant->kind == KIND_REPO && !has_expired(grant->expires_at, clock_now()))
			found = same_repository(cx, grant->value, url);
	}
	return found;
}

int request_is_covered(struct context *cx, const struct policy *policy,
		       const struct approval *request)
{
	struct question question = {.argv = request->argv, .target = request->target};
	struct destination wanted;
	struct verdict verdict;

	if (request_is(request, KIND_REPO))
		return has_repository(cx, &policy->project, request->value);
	if (request_is(request, KIND_NET)) {
		TRY(request_destination(cx, request, &wanted));
		TRY(decide_destination(cx, &policy->project, wanted,
				       &(struct surroundings){.now = clock_now()}, &verdict));
	} else {
		TRY(evaluate(cx, policy, &question, &verdict));
	}
	return verdict_allows(&verdict);
}

int queue_answer(struct context *cx, const struct queue *queue, struct approval *request,
		 enum answer answer, int64_t expires_at)
{
	request->answer = answer;
	request->answered_at = clock_now();
	request->expires_at = expires_at;
	TRY(queue_store(cx, queue, request));

	const char *marker = format(cx, MARKER_DIR "/%u", queue->uid);

	/* That wakes `status --wait`, which otherwise notices within a minute. */
	if (marker)
		(void)utimensat(AT_FDCWD, marker, NULL, 0);
	return 0;
}

int requests_settle(struct context *cx, uid_t uid)
{
	const char *path = format(cx, REQUEST_DIR "/%u", uid);
	SCOPED_QUEUE queue = NO_QUEUE;
	struct policy policy = {0};

	NEED(path);
	/* Most projects have never asked. */
	if (access(path, F_OK) < 0)
		return 0;
	TRY(queue_open(cx, uid, &queue));
	for (size_t i = 0; i < queue.count; i++) {
		struct approval *request = &queue.items[i];

		if (request->answer != ANSWER_PENDING)
			continue;
		if (!policy.project.name)
			TRY(policy_load(cx, (struct lookup){.uid = uid}, &policy));
		/* One that cannot be evaluated goes on waiting, and `requests` says why. */
		if (request_is_covered(cx, &policy, request) > 0)
			TRY(queue_answer(cx, &queue, request, ANSWER_COVERED,
					 clock_now() + ANSWER_LIFE));
	}
	return 0;
}
