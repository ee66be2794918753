/* The bytes that each kind of move uses, for the history. Call these with reached addresses, before
 * the move runs. */
#ifndef DVT_CHECK_FOOTPRINT_H
#define DVT_CHECK_FOOTPRINT_H

#include "backend/move.h"

void dvt_footprint_move(const dvt_move *move);
void dvt_footprint_index(const dvt_indexing *indexing);
void dvt_footprint_reduce(const dvt_reduction *reduction);
void dvt_footprint_fold(const dvt_folding *folding);
void dvt_footprint_merge(const dvt_merging *job);
void dvt_footprint_migrate(const dvt_migrating *job);

/* All of a migration's field, as the dst of a move. */
dvt_move dvt_particle_field_move(const dvt_migrating *job, int k);

#endif
