# MPI, as MPICH and Open MPI declare it. docs/mpi.md says what annopt makes of these effects.
format: 1
library: mpi
declared_in: [mpi.h, mpi_proto.h]
testing: {packages: [mpich], headers: [mpi.h]}

messaging:
  communicator: MPI_Comm
  datatype: MPI_Datatype
  request: MPI_Request
  status: MPI_Status
  complete: MPI_Waitall(count, requests, statuses)
  # Between two groups, the root only receives, and the other ranks of its group take no part.
  part: |
    int between = 0, rank = 0;
    MPI_Comm_test_inter(communicator, &between);
    if (between) return root == MPI_ROOT ? 1 : root == MPI_PROC_NULL ? 0 : 2;
    MPI_Comm_rank(communicator, &rank);
    return rank == root ? 3 : 2;
  extent: |
    MPI_Aint lower = 0, stride = 0, length = 0;
    MPI_Type_get_extent(datatype, &lower, &stride);
    MPI_Type_get_true_extent(datatype, &lower, &length);
    first = lower + (stride < 0 ? (count - 1) * stride : 0);
    last = lower + (stride < 0 ? 0 : (count - 1) * stride) + length;
  nobody: MPI_PROC_NULL
  no_request: MPI_REQUEST_NULL
  in_place: MPI_IN_PLACE
  ignored: [MPI_STATUS_IGNORE, MPI_STATUSES_IGNORE]
  datatypes:
    MPI_DOUBLE: double
    MPI_FLOAT: float
    MPI_INT: int
    MPI_UNSIGNED: unsigned int
    MPI_LONG: long
    MPI_UNSIGNED_LONG: unsigned long
    MPI_LONG_LONG: long long
    MPI_LONG_LONG_INT: long long
    MPI_UNSIGNED_LONG_LONG: unsigned long long
    MPI_SHORT: short
    MPI_UNSIGNED_SHORT: unsigned short
    MPI_CHAR: char
    MPI_SIGNED_CHAR: signed char
    MPI_UNSIGNED_CHAR: unsigned char
    MPI_BYTE: unsigned char
    MPI_INT32_T: int
    MPI_UINT32_T: unsigned int
    MPI_INT64_T: long long
    MPI_UINT64_T: unsigned long long
  operations: {MPI_SUM: 0, MPI_MAX: 0, MPI_LOR: 0, MPI_BOR: 0, MPI_PROD: 1, MPI_MIN: 1, MPI_LAND: 1, MPI_BAND: 1,
               MPI_LXOR: null, MPI_BXOR: null}
  timing: [MPI_ANY_SOURCE, MPI_Rsend, MPI_Irsend, MPI_Iprobe, MPI_Improbe, MPI_Cancel, MPI_Win, MPI_File]

functions:
  - name: MPI_Allreduce
    effects: communicates
    message: {kind: collective, merges: true, parameters: [send, receive, count, datatype, operation, communicator]}
  - name: MPI_Reduce
    effects: communicates
    message:
      {kind: collective, merges: true, parameters: [send, receive, count, datatype, operation, root, communicator]}
  - name: MPI_Bcast
    effects: communicates
    message: {kind: collective, merges: true, parameters: [shared, count, datatype, root, communicator]}
  - names: [MPI_Scan, MPI_Exscan]
    effects: communicates
    message: {kind: collective, parameters: [send, receive, count, datatype, operation, communicator]}
  - name: MPI_Barrier
    effects: communicates
    message: {kind: collective, parameters: [communicator]}
  - names: [MPI_Gather, MPI_Scatter]
    effects: communicates
    message: {kind: collective, parameters: [send, count, datatype, receive, count, datatype, root, communicator]}
  - names: [MPI_Allgather, MPI_Alltoall]
    effects: communicates
    message: {kind: collective, parameters: [send, count, datatype, receive, count, datatype, communicator]}
  - name: MPI_Allgatherv
    effects: communicates
    message: {kind: collective, parameters: [send, count, datatype, receive, reads, reads, datatype, communicator]}

  - name: MPI_Send
    effects: communicates
    message: {kind: transfer, nonblocking: [MPI_Isend], parameters: [send, count, datatype, peer, tag, communicator]}
  - name: MPI_Recv
    effects: communicates
    message:
      kind: transfer
      nonblocking: [MPI_Irecv]
      parameters: [receive, count, datatype, peer, tag, communicator, status]
  - name: MPI_Sendrecv
    effects: communicates
    message:
      kind: transfer
      nonblocking: [MPI_Isend, MPI_Irecv]
      parameters: [send, count, datatype, peer, tag, receive, count, datatype, peer, tag, communicator, status]
  - name: MPI_Isend
    effects: communicates
    message: {kind: transfer, parameters: [send, count, datatype, peer, tag, communicator, request]}
  - name: MPI_Irecv
    effects: communicates
    message: {kind: transfer, parameters: [receive, count, datatype, peer, tag, communicator, request]}
  - name: MPI_Wait
    effects: communicates
    message: {kind: completes, parameters: [request, status]}
  - name: MPI_Waitall
    effects: communicates
    message: {kind: completes, parameters: [count, requests, status]}

  - names: [MPI_Comm_rank, MPI_Comm_size]
    effects: communicates
    message: {kind: local, parameters: [communicator, writes]}
  - name: MPI_Cart_shift
    effects: communicates
    message: {kind: local, parameters: [communicator, value, value, writes, writes]}
  - name: MPI_Abort
    effects: communicates
    message: {kind: ends, parameters: [communicator, value]}
