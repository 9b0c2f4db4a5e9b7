#include "sources/demo/jobs.h"

#include "core/text.h"

#define TRIAL_NS (47 * ERG_NS_PER_S)
#define BETWEEN_TRIALS_NS (5 * ERG_NS_PER_S)

static const erg_job finetuning = {.slurm = {.number = "4812", .step = "0"}};
static const erg_job evaluation = {.slurm = {.number = "4907", .step = "batch"}};
static const erg_job sweep = {.slurm = {.number = "4911", .step = "batch"}};
static const erg_job notebook = {
    .container = {ERG_DOCKER, "7c1e94b0d35a62f8e0b47d19c5a3f6820e9d41b7a58c30f2d6e1794b8a05c3f1",
                  .name = "lab"}};
static const erg_job chat = {
    .container = {ERG_CONTAINERD,
                  "e25b08a7f41c96d3b80a5e72c19f4d6037ab58e1f92c04d7a63b15e8c07f92d4", "server",
                  "5d0c7a42-91be-4f63-a8d5-2e7b30c9f416", "chat-0", .pod_namespace = "prod"}};
static const erg_job reranking = {
    .container = {ERG_PODMAN, "39f6d2c81b07e5a49d3c60f18e2b75a0c4d91f36b8e207a5c1f49d63e80b27a5",
                  .name = "rerank"}};

/* clang-format off */
const demo_job erg__demo_jobs[] = {
    {41207, 41200, 0, -1, DEMO_TRAINING, 97, 61030, 6349, 101, 723, "language", "python",
     "python -u train.py --config configs/finetune-7b.yaml --local-rank=0", &finetuning},
    {41208, 41200, 1, -1, DEMO_TRAINING, 96, 61030, 6312, 100, 723, "language", "python",
     "python -u train.py --config configs/finetune-7b.yaml --local-rank=1", &finetuning},
    {52113, 52101, 2, -1, DEMO_STEADY, 88, 22016, 9830, 187, 91, "vision", "python",
     "python eval.py --checkpoint runs/step-9000 --batch-size 256", &evaluation},
    {53090, 53002, 2, -1, DEMO_STEADY, 10, 2970, 1720, 34, 14, "speech", "python",
     "python probe.py --layer 18", NULL},
    {30412, 30377, 3, -1, DEMO_SERVING, 84, 71987, 14210, 63, 1180, "serving", "python3",
     "python3 -m inference.server --model models/chat-32b --port 8000", &chat},
    {18744, 18610, 4, -1, DEMO_IDLE, 0, 40038, 6350, 0, 3060, "notebooks", "python",
     "python -m ipykernel_launcher -f kernel-1f2e.json", &notebook},
    {60000, 50021, 5, -1, DEMO_TRIALS, 44, 9011, 3300, 142, 0, "speech", "python",
     "python sweep.py --study conformer-lr --worker 0", &sweep},
    {33150, 33101, 6, 0, DEMO_STEADY, 30, 27310, 5120, 98, 305, "vision", "python",
     "python embed.py --shard 3/8 --out 'image index/'", NULL},
    {35871, 35860, 6, 1, DEMO_SERVING, 12, 6410, 2210, 21, 2210, "serving", "rerank-server",
     "rerank-server --workers 2 --port 8010", &reranking},

    {1, 0, -1, -1, DEMO_IDLE, 0, 0, 14, 0, 33300, "root", "systemd", "/sbin/init", NULL},
    {41188, 1, -1, -1, DEMO_IDLE, 0, 0, 9, 0, 725, "root", "slurmstepd", "slurmstepd: [4812.0]", NULL},
    {41200, 41188, -1, -1, DEMO_IDLE, 0, 0, 412, 1, 724, "language", "torchrun",
     "torchrun --nproc-per-node 2 train.py --config configs/finetune-7b.yaml", &finetuning},
    {41311, 41207, -1, -1, DEMO_IDLE, 0, 0, 2210, 78, 722, "language", "pt_data_worker",
     "python -u train.py --config configs/finetune-7b.yaml --local-rank=0", &finetuning},
    {41312, 41207, -1, -1, DEMO_IDLE, 0, 0, 2184, 74, 722, "language", "pt_data_worker",
     "python -u train.py --config configs/finetune-7b.yaml --local-rank=0", &finetuning},
    {41315, 41208, -1, -1, DEMO_IDLE, 0, 0, 2196, 77, 722, "language", "pt_data_worker",
     "python -u train.py --config configs/finetune-7b.yaml --local-rank=1", &finetuning},
    {41316, 41208, -1, -1, DEMO_IDLE, 0, 0, 2203, 71, 722, "language", "pt_data_worker",
     "python -u train.py --config configs/finetune-7b.yaml --local-rank=1", &finetuning},
    {52101, 1, -1, -1, DEMO_IDLE, 0, 0, 9, 0, 92, "root", "slurmstepd", "slurmstepd: [4907.batch]", NULL},
    {50021, 1, -1, -1, DEMO_IDLE, 0, 0, 9, 0, 490, "root", "slurmstepd", "slurmstepd: [4911.batch]", NULL},
    {52990, 1, -1, -1, DEMO_IDLE, 0, 0, 6, 0, 1440, "speech", "tmux: server", "tmux new -s probe", NULL},
    {53002, 52990, -1, -1, DEMO_IDLE, 0, 0, 5, 0, 1440, "speech", "bash", "-bash", NULL},
    {30377, 1, -1, -1, DEMO_IDLE, 0, 0, 12, 0, 1181, "root", "containerd-shim",
     "containerd-shim-runc-v2 -namespace k8s.io", NULL},
    {18610, 1, -1, -1, DEMO_IDLE, 0, 0, 188, 1, 9000, "notebooks", "jupyter-lab",
     "jupyter lab --no-browser --port 8888", &notebook},
    {33101, 1, -1, -1, DEMO_IDLE, 0, 0, 5, 0, 306, "vision", "bash", "bash embed-all.sh", NULL},
    {35860, 1, -1, -1, DEMO_IDLE, 0, 0, 3, 0, 2211, "serving", "conmon", "conmon --name rerank", NULL},
};
/* clang-format on */

const size_t erg__demo_job_count = ERG_LENGTH(erg__demo_jobs);

static double scatter(int64_t step, uint64_t salt)
{
    return (double)(erg__hash(salt, &step, sizeof step) % 2001) / 1000 - 1;
}

double erg__demo_wander(int64_t now_ns, double period_s, uint64_t salt)
{
    double position = erg__seconds(now_ns) / period_s;
    int64_t step = (int64_t)position;
    double part = position - (double)step, eased = part * part * (3 - 2 * part);
    return scatter(step, salt) * (1 - eased) + scatter(step + 1, salt) * eased;
}

static double effort(const demo_job *job, int64_t now_ns)
{
    double jitter = erg__demo_wander(now_ns, 0.9, job->pid);
    switch (job->rhythm) {
    case DEMO_TRAINING:
        /* All ranks stop together to write a checkpoint. */
        return now_ns / ERG_NS_PER_S % 53 < 3 ? 0.12 + 0.05 * jitter : 0.975 + 0.025 * jitter;
    case DEMO_STEADY:
        return 0.95 + 0.05 * jitter;
    case DEMO_SERVING:
        return 0.58 + 0.32 * erg__demo_wander(now_ns, 7, job->pid) + 0.1 * jitter;
    case DEMO_TRIALS:
        return 0.85 + 0.15 * jitter;
    default:
        return 0;
    }
}

demo_state erg__demo_state(const demo_job *job, int64_t now_ns)
{
    demo_state state = {true, job->pid, 0, job->sm_percent * effort(job, now_ns),
                        job->gpu_mib * ERG_MIB};
    if (job->rhythm != DEMO_TRIALS)
        return state;
    int64_t trial = now_ns / TRIAL_NS;
    state.trial_start_ns = trial * TRIAL_NS + BETWEEN_TRIALS_NS;
    state.running = now_ns >= state.trial_start_ns;
    state.pid += (uint32_t)(trial % 500) * 7;
    state.sm_percent *= 1 + 0.4 * scatter(trial, 1);
    state.gpu_bytes += (int64_t)(3000 * scatter(trial, 2)) * ERG_MIB;
    return state;
}
