"""The search for a causal graph by reinforcement learning (section 3.1 of the CE-OFP paper).

The action is an ordering of the variables, as in CORL (Wang et al. 2021), which the paper cites; an ordering
allows no cycle, so the reward is the BIC with no penalty. Observational data fix only some directions: read
the result as a graph of dependencies.
"""

import numpy as np
import torch
from torch import Tensor, nn

from odpipe.area import Floats
from odpipe.models.nn.layers import mlp
from odpipe.models.nn.training import seeded
from odpipe.transfer.config import SearchConfig
from odpipe.transfer.methods.bic import Bic

_ROWS_SHOWN = 128


class Policy(nn.Module):
    """A self-attention encoder of the variables, an LSTM that points at the next one, and a critic."""

    def __init__(self, size: int, rows: int, width: int) -> None:
        super().__init__()
        self.embed = nn.Linear(rows, width)
        # Near-duplicate columns look alike, yet need places of their own in an ordering.
        self.identity = nn.Parameter(torch.randn(size, width))
        self.encoder = nn.TransformerEncoderLayer(width, 4, 2 * width, dropout=0, batch_first=True)
        self.decoder = nn.LSTM(width, width, batch_first=True)
        self.start = nn.Parameter(torch.zeros(1, width))
        self.query = nn.Linear(width, width)
        nn.init.zeros_(self.query.weight)
        nn.init.zeros_(self.query.bias)
        self.critic = mlp(2 * width, width, 1, nn.ReLU)

    def encode(self, columns: Tensor) -> Tensor:
        states: Tensor = self.encoder((self.embed(columns) + self.identity)[None])[0]
        return states

    @torch.no_grad()
    def sample(self, states: Tensor, count: int) -> Tensor:
        size = len(states)
        noise = -torch.empty(size, count, size).exponential_().log()
        used, orders = torch.zeros(count, size), torch.empty(count, size, dtype=torch.long)
        last, memory = self.start.expand(count, -1), None
        for position in range(size):
            output, memory = self.decoder(last[:, None], memory)
            chosen = (self.query(output[:, 0]) @ states.T + used + noise[position]).argmax(dim=1)
            used.scatter_(1, chosen[:, None], -torch.inf)
            orders[:, position], last = chosen, states[chosen]
        return orders

    def judge(self, states: Tensor, orders: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For each choice of each ordering: its log-probability, the entropy, and the critic's value."""
        chosen = nn.functional.embedding(orders, states)
        before = torch.cat([self.start.expand(len(orders), 1, -1), chosen[:, :-1]], dim=1)
        outputs = self.decoder(before)[0]
        used = orders.argsort(dim=1)[:, None, :] < torch.arange(len(states))[:, None]
        logs = (self.query(outputs) @ states.T).masked_fill(used, -1e4).log_softmax(dim=2)
        seen = torch.cat([outputs, before.cumsum(dim=1) / len(states) ** 0.5], dim=2).detach()
        entropy = -(logs.softmax(dim=2) * logs).sum(dim=2)
        return logs.gather(2, orders[..., None])[..., 0], entropy, self.critic(seen)[..., 0]


def search_graph(values: Floats, config: SearchConfig, seed: int = 0) -> tuple[Floats, Floats]:
    """The weights of the best graph that the policy tried, and each step's mean and best BIC."""
    bic = Bic(values, config.most_parents)
    with seeded(seed):
        columns = torch.tensor(values, dtype=torch.float32)[torch.randperm(len(values))[:_ROWS_SHOWN]].T
        policy = Policy(columns.shape[0], columns.shape[1], config.width)
        optimizer = torch.optim.Adam(policy.parameters(), config.learning_rate, fused=True)
        lowest, history = np.inf, []
        for step in range(config.steps):
            states = policy.encode(columns)
            orders = policy.sample(states, config.orderings_per_step)
            scores = bic(orders.numpy())
            totals = scores.bic.sum(axis=1)
            if totals.min() < lowest:
                lowest, parents = float(totals.min()), scores.parents[totals.argmin()]
            history.append((totals.mean(), lowest))
            # Subtracting a constant in these shares leaves each choice with only the cost that it caused.
            rewards = bic.unpruned(orders.numpy()) - np.take_along_axis(scores.bic, orders.numpy(), axis=1)
            bonus = config.entropy_bonus * (1 - step / config.steps)
            optimizer.zero_grad()
            _actor_critic_loss(*policy.judge(states, orders), torch.tensor(rewards), bonus).backward()
            nn.utils.clip_grad_norm_(policy.parameters(), 1)
            optimizer.step()
    return bic.weights(parents), np.array(history)


def _actor_critic_loss(logs: Tensor, entropy: Tensor, value: Tensor, rewards: Tensor, bonus: float) -> Tensor:
    returns = (rewards - rewards.mean(dim=0)).flip(1).cumsum(dim=1).flip(1).float()
    advantage = returns / (returns.std(correction=0) + 1e-6) - value
    return (advantage**2 / 2 - advantage.detach() * logs - bonus * entropy).mean()
