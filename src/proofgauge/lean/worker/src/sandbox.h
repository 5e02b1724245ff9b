#pragma once

/* Each returns NULL on success, else what is missing. Neither can be undone. */

/* For parents: read beneath `paths`, fork, and talk on descriptors that are already open. */
const char *confine_parent(char **paths, int count);

/* For children, on top of the above: no file at all, and threads but no processes. */
const char *confine_child(void);
