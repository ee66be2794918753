/* Each rank has a page of the board, with its offers and the slabs that it lends, and then its
 * tray. */
#include "mpi/message/board.h"
#include "core/trace.h"
#include <string.h>

/* A loan that ends keeps its place until the borrowers have let go, so some places stay spare. */
enum { OFFERS = 256, LOANS = 64, LASTING_LOANS = 56, LINE_BYTES = 64 };

/* How far one borrower is with one loan. The lender makes the steps from NONE to ASKED and back,
 * from MAPPED to RECALLED, and from REFUSED to NONE; the borrower makes the others. */
enum { NONE, ASKED, MAPPING, MAPPED, REFUSED, RECALLED };

typedef struct page {
    atomic_int bell; /* a lender has something to ask of this rank */
    dvt_offer offers[OFFERS];
    davit_ipc_handle handles[LOANS];
    atomic_uchar stages[]; /* by borrower, then by loan */
} page;

typedef struct loan {
    const char *slab;   /* NULL while the place is free */
    const char *anchor; /* the address that the handle names */
    davit_ipc_handle handle;
    int users;
    bool ending;
    uint64_t last_use;
} loan;

typedef struct neighbour {
    page *page;
    char *anchors[LOANS]; /* of its loans, as mapped here */
} neighbour;

struct dvt_board {
    const dvt_comm *comm;
    MPI_Win window;
    page *own; /* on the heap until the board is shared */
    loan loans[LOANS];
    int loan_count;
    uint64_t clock;
    int next_offer;
    bool left;
    neighbour node[];
};

dvt_board *dvt_board_create(const dvt_comm *comm)
{
    dvt_board *board =
        davit__heap_alloc(1, sizeof *board + (size_t)comm->node_size * sizeof(neighbour));

    if (board && (board->own = davit__heap_alloc(1, sizeof(page)))) {
        board->comm = comm;
        board->window = MPI_WIN_NULL;
        return board;
    }
    davit__heap_free(board);
    return NULL;
}

static size_t page_bytes(const dvt_comm *comm)
{
    return ((sizeof(page) + (size_t)comm->node_size * LOANS) / LINE_BYTES + 1) * LINE_BYTES;
}

static bool find_pages(dvt_board *board, MPI_Win window)
{
    MPI_Aint bytes = 0;
    int unit = 0;

    MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
    for (int k = 0; k < board->comm->node_size; k++)
        if (MPI_Win_shared_query(window, k, &bytes, &unit, (void *)&board->node[k].page) !=
            MPI_SUCCESS)
            return false;
    return true;
}

davit_status dvt_board_share(dvt_board *board)
{
    const dvt_comm *comm = board->comm;
    MPI_Win window = MPI_WIN_NULL;
    page *own = NULL;

    if (comm->node_size == 1 || comm->forced == DAVIT_TRANSPORT_STAGED ||
        comm->forced == DAVIT_TRANSPORT_AWARE)
        return DAVIT_SUCCESS;
    const int made =
        MPI_Win_allocate_shared((MPI_Aint)(page_bytes(comm) + DVT_TRAY_BYTES), 1, MPI_INFO_NULL,
                                comm->node_mpi, (void *)&own, &window) == MPI_SUCCESS;
    int everywhere[] = {made, made && find_pages(board, window)};
    if (made)
        memset(own, 0, page_bytes(comm)); /* the tray takes no memory until it is used */
    atomic_thread_fence(memory_order_seq_cst);
    DVT_TRY(DVT_MPI(MPI_Allreduce, MPI_IN_PLACE, everywhere, 2, MPI_INT, MPI_MIN, comm->node_mpi));
    if (!everywhere[1]) /* then messages are staged */
        return everywhere[0] ? DVT_MPI(MPI_Win_free, &window) : DAVIT_SUCCESS;
    davit__heap_free(board->own);
    board->own = own;
    board->window = window;
    return DAVIT_SUCCESS;
}

static bool is_shared(const dvt_board *board)
{
    return board->window != MPI_WIN_NULL;
}

bool dvt_board_reaches(const dvt_board *board, int rank)
{
    return rank == board->comm->rank ||
           (is_shared(board) && board->comm->ipc && dvt_comm_node_rank(board->comm, rank) >= 0);
}

char *dvt_board_tray(const dvt_board *board, int rank)
{
    const int position = is_shared(board) ? dvt_comm_node_rank(board->comm, rank) : -1;

    return position < 0 ? NULL : (char *)board->node[position].page + page_bytes(board->comm);
}

int dvt_offer_find(dvt_board *board)
{
    for (int k = 0; k < OFFERS; k++) {
        board->next_offer = (board->next_offer + 1) % OFFERS;
        if (board->own->offers[board->next_offer].state == DVT_OFFER_FREE)
            return board->next_offer;
    }
    return -1;
}

dvt_offer *dvt_offer_at(const dvt_board *board, int sender, int index)
{
    if (sender == board->comm->rank)
        return &board->own->offers[index];
    return &board->node[dvt_comm_node_rank(board->comm, sender)].page->offers[index];
}

static atomic_uchar *stage_at(page *lender, int borrower, int index)
{
    return &lender->stages[borrower * LOANS + index];
}

static bool step(atomic_uchar *stage, unsigned char from, unsigned char to)
{
    return *stage == from && atomic_compare_exchange_strong(stage, &from, to);
}

/* The borrower's part. */

static void unmap(char **anchor)
{
    if (*anchor)
        davit__ipc_close(*anchor);
    *anchor = NULL;
}

static void serve_loan(const dvt_board *board, neighbour *lender, int index)
{
    atomic_uchar *stage = stage_at(lender->page, board->comm->node_rank, index);
    void *anchor = NULL;

    if (step(stage, ASKED, MAPPING)) {
        const davit_status status =
            davit__ipc_import(&anchor, &lender->page->handles[index], davit__device_current());
        if (status != DAVIT_SUCCESS)
            DVT_LOG(MPI, "messages from a slab of rank %d: staged, because %s",
                    board->comm->node_members[lender - board->node], davit__cause());
        lender->anchors[index] = anchor;
        *stage = status == DAVIT_SUCCESS ? MAPPED : REFUSED;
    } else if (*stage == RECALLED) {
        unmap(&lender->anchors[index]);
        *stage = NONE;
    }
}

void dvt_board_serve(dvt_board *board)
{
    if (board->left || !board->own->bell)
        return;
    board->own->bell = 0;
    for (int k = 0; k < board->comm->node_size; k++)
        for (int index = 0; index < LOANS; index++)
            serve_loan(board, &board->node[k], index);
}

void *dvt_spot_address(const dvt_spot *spot, const dvt_board *board, int sender)
{
    if (spot->loan == DVT_NO_LOAN)
        return (void *)(intptr_t)spot->offset; /* NOLINT(performance-no-int-to-ptr) */
    return board->node[dvt_comm_node_rank(board->comm, sender)].anchors[spot->loan] + spot->offset;
}

/* The lender's part. */

static void close_loan(dvt_board *board, loan *lent)
{
    davit_ipc_release(&lent->handle);
    *lent = (loan){0};
    board->loan_count--;
}

/* Takes an unused loan one step towards its end. */
static void recall(dvt_board *board, int index)
{
    bool returned = true;

    board->loans[index].ending = true;
    for (int k = 0; k < board->comm->node_size; k++) {
        atomic_uchar *stage = stage_at(board->own, k, index);

        step(stage, ASKED, NONE);
        step(stage, REFUSED, NONE);
        if (step(stage, MAPPED, RECALLED))
            board->node[k].page->bell = 1;
        returned = returned && *stage == NONE;
    }
    if (returned)
        close_loan(board, &board->loans[index]);
}

bool dvt_board_tidy(dvt_board *board)
{
    for (int index = 0; board->loan_count > 0 && index < LOANS; index++) {
        const loan *lent = &board->loans[index];

        if (lent->slab && lent->users == 0 &&
            (lent->ending || board->left || davit__ipc_unwanted(&lent->handle)))
            recall(board, index);
    }
    return board->loan_count == 0;
}

static void make_room(dvt_board *board)
{
    int lasting = 0;
    int oldest = -1;

    for (int index = 0; index < LOANS; index++) {
        const loan *lent = &board->loans[index];

        if (!lent->slab || lent->ending)
            continue;
        lasting++;
        if (lent->users == 0 && (oldest < 0 || lent->last_use < board->loans[oldest].last_use))
            oldest = index;
    }
    if (lasting >= LASTING_LOANS && oldest >= 0)
        recall(board, oldest);
}

static int find_loan(const dvt_board *board, const char *slab)
{
    for (int index = 0; index < LOANS; index++)
        if (board->loans[index].slab == slab && !board->loans[index].ending)
            return index;
    return DVT_NO_LOAN;
}

static int open_loan(dvt_board *board, const char *slab, const char *anchor)
{
    loan made = {.slab = slab, .anchor = anchor};

    make_room(board);
    const int index = find_loan(board, NULL);
    if (index == DVT_NO_LOAN || davit_ipc_export(&made.handle, anchor) != DAVIT_SUCCESS)
        return DVT_NO_LOAN;
    board->loans[index] = made;
    board->own->handles[index] = made.handle;
    board->loan_count++;
    return index;
}

bool dvt_spot_lend(dvt_spot *spot, dvt_board *board, const void *address, int rank)
{
    const int borrower = dvt_comm_node_rank(board->comm, rank);
    dvt_place slab;

    *spot = (dvt_spot){(intptr_t)address, DVT_NO_LOAN};
    if (rank == board->comm->rank)
        return true;
    if (!davit__ipc_slab(&slab, address))
        return false;
    int index = find_loan(board, slab.base);
    if (index == DVT_NO_LOAN && (index = open_loan(board, slab.base, address)) == DVT_NO_LOAN)
        return false;

    loan *lent = &board->loans[index];
    lent->users++;
    lent->last_use = ++board->clock;
    if (step(stage_at(board->own, borrower, index), NONE, ASKED))
        board->node[borrower].page->bell = 1;
    *spot = (dvt_spot){(const char *)address - lent->anchor, index};
    return true;
}

dvt_answer dvt_spot_answer(const dvt_spot *spot, const dvt_board *board, int rank)
{
    if (spot->loan == DVT_NO_LOAN)
        return DVT_ANSWER_YES;
    switch (atomic_load(stage_at(board->own, dvt_comm_node_rank(board->comm, rank), spot->loan))) {
    case ASKED:
        return DVT_ANSWER_NONE;
    case MAPPING:
        return DVT_ANSWER_SOON;
    case MAPPED:
        return DVT_ANSWER_YES;
    default:
        return DVT_ANSWER_NO;
    }
}

void dvt_spot_release(dvt_spot *spot, dvt_board *board)
{
    if (spot->loan != DVT_NO_LOAN)
        board->loans[spot->loan].users--;
    spot->loan = DVT_NO_LOAN;
}

void dvt_board_leave(dvt_board *board)
{
    board->left = true;
    for (neighbour *lender = board->node; lender < board->node + board->comm->node_size; lender++)
        for (int index = 0; index < LOANS; index++)
            if (lender->anchors[index]) {
                unmap(&lender->anchors[index]);
                *stage_at(lender->page, board->comm->node_rank, index) = REFUSED;
            }
}

/* The window may have gone with MPI_Finalize, so this looks at no page. */
void dvt_board_destroy(dvt_board *board, bool together)
{
    if (!board)
        return;
    for (loan *lent = board->loans; lent < board->loans + LOANS; lent++)
        if (lent->slab)
            close_loan(board, lent);
    if (!is_shared(board))
        davit__heap_free(board->own);
    else if (together)
        MPI_Win_free(&board->window);
    davit__heap_free(board);
}
