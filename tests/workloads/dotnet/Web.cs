// An ASP.NET service with one route, which sorts a basket and answers in JSON. It prints its address once it listens.
using System;
using System.Linq;
using Microsoft.AspNetCore.Builder;
using Microsoft.Extensions.Logging;

var builder = WebApplication.CreateBuilder();
builder.Logging.ClearProviders();
var app = builder.Build();
app.Urls.Add("http://127.0.0.1:0");
app.MapGet("/basket/{count}", (int count) => Enumerable.Range(1, count)
    .Select(number => new Item($"item {number}", number * 7919 % 101 / 4m))
    .OrderBy(item => item.Price)
    .ToList());
await app.StartAsync();
Console.WriteLine(app.Urls.First());
await System.Threading.Tasks.Task.Delay(-1);

record Item(string Name, decimal Price);
