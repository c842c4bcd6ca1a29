/* Drives a team of sponges by a script. Each step is a call, a sponge, and a rate, a padding or a length. */
#include "t_keccak.h"

enum { RESTART, ABSORB, ABSORB_LATER, FINISH, SQUEEZE, SQUEEZE_LATER, WAIT, END };

void drive(const uint32_t *step, const uint8_t *in, uint8_t *out, t_sponge *team, size_t count)
{
    t_sponge_team(team, count);
    for (; step[0] != END; step += 3) {
        t_sponge *s = team + step[1];
        const uint32_t n = step[2];
        switch (step[0]) {
        case RESTART: t_sponge_restart(s, n); break;
        case ABSORB: t_sponge_absorb(s, in, n), in += n; break;
        case ABSORB_LATER: t_sponge_absorb_later(s, in, n), in += n; break;
        case FINISH: t_sponge_finish(s, (uint8_t)n); break;
        case SQUEEZE: t_sponge_squeeze(s, out, n), out += n; break;
        case SQUEEZE_LATER: t_sponge_squeeze_later(s, out, n), out += n; break;
        default: t_sponge_wait(s);
        }
    }
}
