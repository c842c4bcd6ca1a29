// Drives the core under Verilator through a script of requests, and prints one line of JSON for each.
//
// A line of the script is: operation, level, the percentage of stalls, the cycle at which to reset (or 0), the number of
// words, and then the words in hexadecimal. The last word gets tlast. Nothing is judged here.

#include <cinttypes>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "Vtop.h"
#include "Vtop___024root.h"
#include "verilated.h"

namespace {

const long MOST_CYCLES = 2000000;  // The slowest design takes a tenth of this.

struct Request {
    int operation, level, stall_percent;
    long reset_cycle;
    std::vector<uint64_t> words;
};

// Every variable of the design, by name. The block RAMs named public_ram are kept apart, since no wipe reaches them.
class State {
  public:
    explicit State(Vtop___024root &root) {
#define VARIABLE(member, name) add(name, &root.member, sizeof root.member);
#include "variables.h"
    }

    void remember() {
        for (Variable &variable : variables) variable.remembered.assign(variable.start, variable.size);
    }

    std::vector<std::string> changed() const {
        std::vector<std::string> names;
        for (const Variable &variable : variables)
            if (memcmp(variable.remembered.data(), variable.start, variable.size)) names.push_back(variable.name);
        return names;
    }

    // Fill the block RAMs with the same noise every time, and collect the words that the design had written there.
    void take_public_words(std::set<uint64_t> &taken) {
        std::mt19937_64 noise;
        for (const Variable &ram : public_rams)
            for (size_t i = 0; i < ram.size / 8; i++) {
                uint64_t &word = reinterpret_cast<uint64_t *>(ram.start)[i], filler = noise();
                if (word != filler) taken.insert(word);
                word = filler;
            }
    }

  private:
    struct Variable {
        std::string name;
        char *start;
        size_t size;
        std::string remembered;
    };

    void add(const char *name, void *start, size_t size) {
        auto &list = strstr(name, ".public_ram") ? public_rams : variables;
        list.push_back({name, static_cast<char *>(start), size, ""});
    }

    std::vector<Variable> variables, public_rams;
};

template <typename Words> void print_words(const char *key, const Words &words) {
    printf("\"%s\": \"", key);
    for (uint64_t word : words) printf("%016" PRIx64, __builtin_bswap64(word));
    printf("\", ");
}

class Bench {
  public:
    Bench(VerilatedContext &context, unsigned seed) : core(&context), state(*core.rootp), random(seed) {}

    // Reset the core from its random start for one cycle. The state that it then reaches holds no secret.
    bool power_on() {
        std::set<uint64_t> noise;
        state.take_public_words(noise);
        rest();
        core.rst_n = 0;
        tick();
        core.rst_n = 1;
        for (long cycle = 0; !core.idle && cycle < MOST_CYCLES; cycle++) {
            if (cycle < 3) state.take_public_words(noise);
            tick();
        }
        state.remember();
        return core.idle;
    }

    // Return whether the core became idle again.
    bool run(const Request &request) {
        std::vector<uint64_t> answer, lasts;
        std::set<uint64_t> public_words;
        size_t sent = 0;
        long cycle = 0, total_cycles = 0, ended = 0;
        uint64_t trace = 0, held_word = 0;
        bool offers = false, is_held = false, is_stable = true;

        core.start = 1;
        core.operation = request.operation;
        core.level = request.level;
        tick();
        while (!core.idle && ++cycle < MOST_CYCLES) {
            // The inputs that the core must ignore get noise.
            core.start = random() & 1;
            core.operation = random() & 3;
            core.level = random() & 7;
            offers = offers || (sent < request.words.size() && !stalls(request));
            core.s_axis_tvalid = offers;
            core.s_axis_tdata = offers ? request.words[sent] : random();
            core.s_axis_tlast = offers ? sent + 1 == request.words.size() : random() & 1;
            core.m_axis_tready = !stalls(request);
            core.rst_n = cycle != request.reset_cycle;
            core.clk = 0;
            core.eval();

            trace = 1000003 * trace + (core.s_axis_tready | core.m_axis_tvalid << 1 | core.m_axis_tlast << 2);
            if (is_held && !(core.m_axis_tvalid && core.m_axis_tdata == held_word)) is_stable = false;
            is_held = core.m_axis_tvalid && !core.m_axis_tready && core.rst_n;
            held_word = core.m_axis_tdata;
            if (offers && core.s_axis_tready) sent++, offers = false;
            if (core.m_axis_tvalid && core.m_axis_tready) {
                answer.push_back(core.m_axis_tdata);
                if (core.m_axis_tlast) lasts.push_back(answer.size());
                total_cycles = cycle;
            }
            if (!core.rst_n) sent = request.words.size(), offers = false;
            if (!ended && (!lasts.empty() || core.error || !core.rst_n)) ended = cycle;
            core.clk = 1;
            core.eval();

            // Public words are taken away as the wipe begins, so that whatever differs at its end is a secret.
            if (ended && cycle < ended + 3) state.take_public_words(public_words);
        }
        rest();

        printf("{");
        print_words("answer", answer);
        print_words("public_words", public_words);
        printf("\"ends_at\": %ld, \"taken\": %zu, ", lasts.empty() ? 0 : long(lasts[0]), sent);
        printf("\"error\": %d, \"idle\": %d, \"is_stable\": %d, ", core.error, core.idle, is_stable);
        printf("\"total_cycles\": %ld, \"idle_cycle\": %ld, ", total_cycles, cycle);
        printf("\"trace\": %" PRIu64 ", \"changed\": \"", trace);
        for (const std::string &name : state.changed()) printf("%s ", name.c_str());
        printf("\"}\n");
        return core.idle;
    }

  private:
    bool stalls(const Request &request) { return int(random() % 100) < request.stall_percent; }

    void tick() {
        core.clk = 0;
        core.eval();
        core.clk = 1;
        core.eval();
    }

    void rest() {
        core.start = core.operation = core.level = 0;
        core.s_axis_tvalid = core.s_axis_tlast = core.m_axis_tready = 0;
        core.s_axis_tdata = 0;
        core.rst_n = 1;
        core.eval();
    }

    Vtop core;
    State state;
    std::mt19937_64 random;
};

}  // namespace

int main(int, char **arguments) {
    std::ifstream script(arguments[1]);
    unsigned seed = std::stoul(arguments[2]);

    VerilatedContext context;
    context.randReset(2);  // Every register starts at a random value.
    context.randSeed(seed);
    Bench bench(context, seed);
    if (!bench.power_on()) return 0;

    Request request;
    size_t count;
    while (script >> std::dec >> request.operation >> request.level >> request.stall_percent >> request.reset_cycle >> count) {
        request.words.resize(count);
        for (uint64_t &word : request.words) script >> std::hex >> word;
        if (!bench.run(request)) break;
    }
    return 0;
}
