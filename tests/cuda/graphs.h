/* The driver's calls for graphs, which the tests need and kerntime does not. */
#ifndef KT_TESTS_CUDA_GRAPHS_H
#define KT_TESTS_CUDA_GRAPHS_H

#include "backend/cuda/driver.h"

typedef struct CUgraph_st *cu_graph;
typedef struct CUgraphExec_st *cu_program;

#define CU_CAPTURE_MODE_GLOBAL 0

#define CU_GRAPH_FUNCTIONS(X)                                                                                     \
    X(begin_capture, cuStreamBeginCapture_v2, (kt_cu_stream stream, unsigned mode))                               \
    X(end_capture, cuStreamEndCapture, (kt_cu_stream stream, cu_graph * graph))                                   \
    X(get_nodes, cuGraphGetNodes, (cu_graph graph, void *nodes, size_t *count))                                   \
    X(instantiate, cuGraphInstantiateWithFlags, (cu_program * program, cu_graph graph, unsigned long long flags)) \
    X(launch, cuGraphLaunch, (cu_program program, kt_cu_stream stream))                                           \
    X(destroy_program, cuGraphExecDestroy, (cu_program program))                                                  \
    X(destroy_graph, cuGraphDestroy, (cu_graph graph))

#endif
