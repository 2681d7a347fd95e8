// Graphs, made by capturing a stream. Their work runs in the order of its capture.
#include "fake.h"

void capture(Graph* graph, Op* op) {
  *(graph->first ? &graph->last->next : &graph->first) = op;
  graph->last = op;
}

#ifndef NO_GRAPHS

API cuStreamBeginCapture_v2(Stream* stream, int mode) {
  ENTER();
  if (!holds(STREAM, stream, 1) || *capturing(stream) || mode > 2) return INVALID_VALUE;
  *capturing(stream) = create(GRAPH, sizeof(Graph));
  return OK;
}

API cuStreamEndCapture(Stream* stream, Graph** graph) {
  ENTER();
  if (!holds(STREAM, stream, 1) || !(*graph = *capturing(stream))) return INVALID_VALUE;
  *capturing(stream) = NULL;
  return (*graph)->unjoined ? CAPTURE_UNJOINED : OK;
}

API cuGraphInstantiate(Graph** executable, Graph* graph, void* error_node, char* log, size_t log_size) {
  ENTER();
  if (!holds(GRAPH, graph, 1) || graph->executable || error_node || log || log_size) return INVALID_VALUE;
  *executable = create(GRAPH, sizeof(Graph));
  **executable = (Graph){graph->first, graph->last, .executable = 1};
  graph->first = NULL;
  return OK;
}

API cuGraphLaunch(Graph* graph, Stream* stream) {
  ENTER();
  int status = holds(GRAPH, graph, 1) && graph->executable ? OK : INVALID_VALUE;
  for (Op* op = status ? NULL : graph->first; op && status == OK; op = op->next)
    status = enqueue(stream, *op, op->data, op->data_size);
  return status;
}

static int destroy_graph(Graph* graph, int executable) {
  if (!holds(GRAPH, graph, 1) || graph->executable != executable) return INVALID_VALUE;
  for (Op *op = graph->first, *next; op; op = next) {
    next = op->next;
    free(op);
  }
  return destroy(GRAPH, graph);
}

API cuGraphDestroy(Graph* graph) {
  ENTER();
  return destroy_graph(graph, 0);
}

API cuGraphExecDestroy(Graph* graph) {
  ENTER();
  return destroy_graph(graph, 1);
}

#endif
