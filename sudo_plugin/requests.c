/* The plugin's side of approvals: using one, asking for one, and telling the owner. */
#include "lib/check/notify.h"
#include "sudo_plugin/call.h"

static struct approval request_of(const struct call *call)
{
	return (struct approval){.id = call->offer.joins,
				 .kind = call->offer.kind,
				 .value = call->offer.value,
				 .subject = call->offer.subject,
				 .target = call->target.name,
				 .argv = call->argv,
				 .why = call->verdict.detail,
				 .rating = call->verdict.rating,
				 .stores = call->offer.stores,
				 .scope = call->verdict.remedy.scope};
}

int approval_find(struct call *call, const struct approval **out)
{
	struct approval request = request_of(call);
	SCOPED_QUEUE queue = NO_QUEUE;

	TRY(queue_open(call->cx, call->uid, &queue));

	const struct approval *item = queue_find(&queue, &request);

	*out = item && is_approved(item) ? item : NULL;
	return 0;
}

int approval_spend(struct call *call)
{
	SCOPED_QUEUE queue = NO_QUEUE;

	TRY(queue_open(call->cx, call->uid, &queue));

	const struct approval *item =
		queue_find(&queue, &(struct approval){.id = call->request_id});

	if (!item || !is_approved(item))
		return fail(call->cx, ESTALE,
			    "the approval has just been used; run the command again");
	/* A command that has joined another's request leaves the approval to that one. */
	if (item->answer != ANSWER_ONCE || !words_equal(item->argv, call->argv))
		return 0;
	return queue_remove(call->cx, &queue, item);
}

int approval_request(struct call *call)
{
	struct verdict *verdict = &call->verdict;
	struct approval request = request_of(call);
	SCOPED_QUEUE queue = NO_QUEUE;

	TRY(queue_open(call->cx, call->uid, &queue));

	const struct approval *earlier = queue_find(&queue, &request);

	if (earlier && earlier->answer == ANSWER_DENIED)
		return verdict_add(call->cx, verdict, " (an owner has denied this request)");
	if (earlier) {
		call->request_id = earlier->id;
		return 0;
	}
	if (queue_pending(&queue, &request) >= MAX_PENDING)
		return verdict_add(call->cx, verdict, " (no request was left, as %d are waiting)",
				   MAX_PENDING);
	TRY(queue_ask(call->cx, &queue, &request));
	queue_close(&queue);
	call->request_id = request.id;
	if (!call->offer.skips_notify && notify_owner(call->cx, &call->policy, &request) < 0)
		return verdict_add(call->cx, verdict, " (nobody was notified: %s)",
				   call->cx->error);
	return 0;
}
