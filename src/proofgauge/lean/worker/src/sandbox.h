#pragma once

/* Each returns NULL on success, else what is missing. Neither can be undone. */

/* For prefix snapshots: read beneath `paths`, fork, and talk on descriptors that are already open. */
const char *confine_snapshot(char **paths, int count);

/* For task processes, on top of the above: no file at all, and threads but no processes. */
const char *confine_task(void);
